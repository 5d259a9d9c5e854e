// An OpenCL program whose symbols have default visibility, so that code reaches them through the
// global offset table, and whose kernel's figures depend on functions that come after it.
constant float taps[5] = {1, 4, 6, 4, 1};
constant float *constant rows[2] = {&taps[0], &taps[2]};
global uint launches = 1;

float blend(float a, float b, int mode);

kernel __attribute__((reqd_work_group_size(64, 1, 1)))
void blur(global float *out, const global float *restrict in, local float *line, int n) {
  uint x = __builtin_amdgcn_workitem_id_x();
  line[x] = in[x];
  __builtin_amdgcn_s_barrier();
  float sum = 0;
  for (int i = 0; i < n; i++)
    sum = blend(sum, line[x + i] * rows[i & 1][i % 3], n);
  out[x] = sum;
  launches++;
}

kernel void widen(global double2 *out, const global short2 *in, ulong step) {
  uint x = __builtin_amdgcn_workitem_id_x();
  out[x / step] = (double2)(in[x].x, in[x].y) * 0.1;
}

__attribute__((noinline)) float blend(float a, float b, int mode) {
  switch (mode) {
  case 0: return a + b;
  case 1: return a / b;
  case 2: return a > b ? a : b;
  default: return a * b + 1.0f;
  }
}
