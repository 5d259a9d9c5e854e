// The source of libdemo.so: a few kernels with different costs. build.sh compiles it.
// It uses no HIP header, so that it builds without ROCm.

#define KERNEL __attribute__((global))
#define SHARED __attribute__((shared))
#define WORKGROUP(size) __attribute__((amdgpu_flat_work_group_size(size, size)))
#define LANE __builtin_amdgcn_workitem_id_x()
#define GROUP __builtin_amdgcn_workgroup_id_x()

struct dim3 {
  unsigned x, y, z;
};
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);

KERNEL WORKGROUP(256) void saxpy(float a, const float *x, float *y, int n) {
  int i = GROUP * 256 + LANE;
  if (i < n) y[i] += a * x[i];
}

// Its tile of LDS limits how many workgroups fit.
template <int Size> KERNEL WORKGROUP(64) void transpose(const float *in, float *out) {
  SHARED float tile[Size][Size + 1];
#pragma nounroll
  for (int row = 0; row < Size; row++) tile[row][LANE] = in[row * Size + LANE];
  __builtin_amdgcn_s_barrier();
#pragma nounroll
  for (int row = 0; row < Size; row++) out[row * Size + LANE] = tile[LANE][row];
}
template KERNEL void transpose<64>(const float *, float *);

// It keeps Taps sums in registers, and spills when they do not fit.
template <int Taps> KERNEL WORKGROUP(1024) void fir(const float *in, float *out, int n) {
  float sums[Taps] = {};
  for (int i = 0; i < n; i++) {
    float sample = in[i * 1024 + LANE];
#pragma unroll
    for (int tap = 0; tap < Taps; tap++) sums[tap] = sums[tap] * sample + tap;
  }
#pragma unroll
  for (int tap = 0; tap < Taps; tap++) out[LANE * Taps + tap] = sums[tap];
}
template KERNEL void fir<16>(const float *, float *, int);
template KERNEL void fir<144>(const float *, float *, int);
