// A HIP program with what makes a listing hard to assemble: templates in section groups, calls,
// globals of every address space, strings, loops and inlined functions.
#define DEVICE __attribute__((device))
#define KERNEL __attribute__((global))

DEVICE int counter;
DEVICE int table[4] = {1, 2, 3, 4};
DEVICE int *cursor = &table[2];
DEVICE const char *names[] = {"first", "second", "first"};
__attribute__((constant)) float weights[3] = {0.5f, 1.5f, 2.5f};

template <class T> DEVICE T zero_of = T(0);

DEVICE inline float square(float x) { return x * x; }

template <class T> __attribute__((noinline)) DEVICE T twice(T x) { return x + x + zero_of<T>; }

__attribute__((noinline)) DEVICE int depth(int n) { return n < 2 ? n : depth(n - 1) + depth(n - 2); }

template <class T> KERNEL void scale(T *out, const T *in, int n) {
  __attribute__((shared)) T tile[64];
  int lane = __builtin_amdgcn_workitem_id_x();
  tile[lane & 63] = in[lane];
  __builtin_amdgcn_s_barrier();
  T sum = 0;
  for (int i = 0; i < n; i++)
    sum += square(tile[(lane + i) & 63]) * weights[i % 3];
  out[lane] = twice(sum);
}
template KERNEL void scale(float *, const float *, int);
template KERNEL void scale(double *, const double *, int);

extern "C" KERNEL void count(int *out, int n) {
  int own[16];
  for (int i = 0; i < 16; i++)
    own[i] = out[i] * n;
  counter += own[n & 15] + depth(n) + *cursor + names[n % 3][0] + "letters"[n & 7];
}
