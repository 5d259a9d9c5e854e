/* A stand-in for the HIP runtime. It reads every bundle that a program registers, from the
   program's own memory, and prints what it finds. Anything wrong ends the process. */

#define _GNU_SOURCE
#include <elf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

size_t ZSTD_decompress(void *, size_t, const void *, size_t);

#define CHECK(condition) \
  ((condition) ? (void)0 : (fprintf(stderr, "runtime: not so: %s\n", #condition), exit(3)))

struct wrapper {
  uint32_t magic, version;
  const unsigned char *bundle;
};

struct module {
  int count;
  struct { const unsigned char *bytes; uint64_t size; } images[16];
};

static uint64_t number(const unsigned char *at, int width) {
  uint64_t value = 0;
  memcpy(&value, at, width);
  return value;
}

static uint64_t hash(uint64_t sum, const unsigned char *bytes, uint64_t size) {
  while (size--) sum = (sum ^ *bytes++) * 0x100000001b3;
  return sum;
}

/* What the loader would copy to the GPU, but for the header, which says where the sections are. */
static uint64_t hash_of_segments(const unsigned char *image, uint64_t size) {
  const Elf64_Ehdr *header = (const void *)image;
  CHECK(!memcmp(image, ELFMAG, SELFMAG) && header->e_machine == EM_AMDGPU);
  CHECK(header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr) <= size);
  const Elf64_Phdr *segments = (const void *)(image + header->e_phoff);
  uint64_t sum = 1;
  for (int i = 0; i < header->e_phnum; i++) {
    uint64_t start = segments[i].p_offset, end = start + segments[i].p_filesz;
    CHECK(end <= size);
    if (start < sizeof *header) start = sizeof *header;
    if (segments[i].p_type == PT_LOAD) sum = hash(sum, image + start, end - start);
  }
  return sum;
}

static const unsigned char *inflate(const unsigned char *stored) {
  int version = number(stored + 4, 2), width = version == 3 ? 8 : 4, start = 16 + 2 * width;
  CHECK((version == 2 || version == 3) && number(stored + 6, 2) == 1);
  uint64_t total = number(stored + 8, width), size = number(stored + 8 + width, width);
  unsigned char *plain = malloc(size);
  CHECK(ZSTD_decompress(plain, size, stored + start, total - start) == size);
  return plain;
}

void *__hipRegisterFatBinary(const struct wrapper *wrapper) {
  CHECK(wrapper->magic == 0x48495046 && wrapper->version == 1);
  const unsigned char *bundle = wrapper->bundle;
  if (!memcmp(bundle, "CCOB", 4)) bundle = inflate(bundle);
  CHECK(!memcmp(bundle, "__CLANG_OFFLOAD_BUNDLE__", 24));

  struct module *module = calloc(1, sizeof *module);
  const unsigned char *row = bundle + 32;
  uint64_t end = 0;
  for (uint64_t left = number(bundle + 24, 8); left > 0; left--) {
    uint64_t offset = number(row, 8), size = number(row + 8, 8);
    int length = number(row + 16, 8);
    const unsigned char *id = row + 24, *image = bundle + offset;
    row = id + length;
    CHECK(row - bundle <= 4096 && offset % 4096 == 0 && offset >= end && offset > 0);
    end = offset + size;
    printf("entry %.*s\n", length, id);
    if (!memcmp(id, "host-", 5)) continue;
    printf("bytes %.*s %lx\n", length, id, hash(1, image, size));
    printf("segments %.*s %lx\n", length, id, hash_of_segments(image, size));
    CHECK(module->count < 16);
    module->images[module->count].bytes = image;
    module->images[module->count++].size = size;
  }
  return module;
}

/* A wrapper that leads to another unit's bundle shows here. */
void __hipRegisterFunction(struct module *module, const void *stub, const char *name) {
  for (int i = 0; i < module->count; i++)
    CHECK(memmem(module->images[i].bytes, module->images[i].size, name, strlen(name)));
  printf("kernel %s\n", name);
}

void __hipUnregisterFatBinary(void) {}
void __hipRegisterVar(void) {}
void __hipRegisterManagedVar(void) {}
void __hipRegisterSurface(void) {}
void __hipRegisterTexture(void) {}
void __hipPopCallConfiguration(void) {}
void hipLaunchKernel(void) {}
