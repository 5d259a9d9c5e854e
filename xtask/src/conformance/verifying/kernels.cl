// Kernels of the usual sorts, whose waits and wait states are removed one at a time.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define LANE __builtin_amdgcn_workitem_id_x()
#define INDEX (LANE + 256 * __builtin_amdgcn_workgroup_id_x())
typedef float float16v __attribute__((ext_vector_type(16)));

static void synchronize(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

kernel void axpy(global float4 *y, global const float4 *x, float a, int n) {
  for (int i = INDEX; i < n; i += 4096) y[i] = a * x[i] + y[i];
}

kernel void sparse(global double *y, global const int *rows, global const int *columns,
                   global const double *values, global const double *x) {
  double sum = 0;
  for (int i = rows[INDEX]; i < rows[INDEX + 1]; i++) sum += values[i] * x[columns[i]];
  y[INDEX] = sum;
}

kernel void stencil(global float *out, global const float *in, constant float *weights, int width) {
  float sum = 0;
#pragma unroll
  for (int i = 0; i < 9; i++) sum += weights[i] * in[INDEX + i / 3 * width + i % 3 * 7];
  out[INDEX] = sum;
}

kernel void tiles(global float *c, global const float *a, global const float *b, int n) {
  local float left[256], right[256];
  float sum = 0;
  for (int k = 0; k < n; k += 16) {
    left[LANE] = a[INDEX + k];
    right[LANE] = b[k * n + LANE];
    synchronize();
#pragma unroll
    for (int i = 0; i < 16; i++) sum += left[LANE / 16 * 16 + i] * right[i * 16 + LANE % 16];
    synchronize();
  }
  c[INDEX] = sum;
}

kernel void reduce(global int *total, global const int *in) {
  int sum = in[INDEX];
  sum += __builtin_amdgcn_update_dpp(0, sum, 0x111, 15, 15, false);
  sum *= __builtin_amdgcn_update_dpp(1, sum, 0x112, 15, 15, false);
  sum += __builtin_amdgcn_ds_bpermute(LANE ^ 64, sum);
  int chosen = __builtin_amdgcn_readlane(sum, __builtin_amdgcn_readfirstlane(sum) & 31);
  total[__atomic_fetch_add(total + chosen, sum, __ATOMIC_RELAXED)] = chosen;
}

kernel void divide(global double *x, global float *y, global int *z, int n) {
  x[INDEX] = x[INDEX] / x[INDEX + n];
  y[INDEX] = __builtin_amdgcn_exp2f(y[INDEX]) / __builtin_amdgcn_sqrtf(y[INDEX + n]);
  z[INDEX] = z[INDEX] / n + (z[INDEX + n] > n ? n : 5);
}

kernel void bytes(global uchar4 *out, global const uchar4 *in, global half2 *scales) {
  uchar4 value = in[INDEX] * in[INDEX + 999] + (uchar4)(1, 2, 3, 4);
  out[INDEX] = value;
  scales[INDEX] = scales[value.x] / scales[value.y];
}

kernel void search(global int *out, global const long *keys, long wanted, int n) {
  int low = 0;
  while (low < n) {
    int middle = (low + n) / 2;
    if (keys[middle + LANE] < wanted) low = middle + 1; else n = middle;
  }
  out[INDEX] = low;
}

kernel void histogram(global int *out, global const uchar *in, int n) {
  int counts[128] = {0};
  for (int i = 0; i < n; i++) counts[in[INDEX + i] & 127]++;
  out[INDEX] = counts[n & 127];
}

__attribute__((noinline)) int follow(int *links, int start) { return links[links[start]]; }

kernel void chase(global int *links) { links[INDEX] = follow(links, links[INDEX]); }

#if defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__)
kernel void halves(global float16v *c, global const half4 *a, global const half4 *b, int n) {
  float16v sum = c[INDEX];
  for (int k = 0; k < n; k++)
    sum = __builtin_amdgcn_mfma_f32_32x32x8f16(a[INDEX + k], b[k * n + LANE], sum, 0, 0, 0);
  c[INDEX] = sum * 2;
}

kernel void floats(global float4 *c, global const float *a) {
  float4 sum = __builtin_amdgcn_mfma_f32_16x16x4f32(a[INDEX], 2 * a[LANE], c[INDEX], 0, 0, 0);
  sum = __builtin_amdgcn_mfma_f32_4x4x1f32(sum.x, sum.y, sum, 0, 0, 0);
  c[INDEX] = __builtin_amdgcn_mfma_f32_4x4x1f32(1, 2, sum, 0, 0, 0);
}

kernel void doubles(global double4 *c, global const double *a) {
  double small = __builtin_amdgcn_mfma_f64_4x4x4f64(a[INDEX], a[LANE], 0, 0, 0, 0);
  c[INDEX] = __builtin_amdgcn_mfma_f64_16x16x4f64(small, small + 1, c[INDEX], 0, 0, 0);
}

kernel void dots(global int *out, global const int *a) {
  out[INDEX] = 3 * __builtin_amdgcn_sdot4(a[INDEX], a[LANE], out[INDEX], false);
}
#endif
