// A kernel that keeps VALUES sums alive in a loop. The macros choose what caps its registers.

#define LANE __builtin_amdgcn_workitem_id_x()

#if WAVES
#define WAVES_BOUND __attribute__((amdgpu_waves_per_eu(WAVES)))
#else
#define WAVES_BOUND
#endif

#if CALLED
#define PLACE __attribute__((device, noinline))
#else
#define PLACE __attribute__((device, always_inline)) inline
#endif

static PLACE void filter(const float *in, float *out, int n) {
  float sums[VALUES] = {};
  for (int i = 0; i < n; i++) {
    float sample = in[i * 1024 + LANE];
#pragma unroll
    for (int tap = 0; tap < VALUES; tap++) sums[tap] = sums[tap] * sample + sums[(tap + 1) % VALUES] + 1;
  }
#pragma unroll
  for (int tap = 0; tap < VALUES; tap++) out[LANE * VALUES + tap] = sums[tap];
}

extern "C" __attribute__((global, amdgpu_flat_work_group_size(1, WORKGROUP))) WAVES_BOUND void
kernel(const float *in, float *out, int n) {
  filter(in, out, n);
}
