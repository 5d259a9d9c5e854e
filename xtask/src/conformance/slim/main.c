/* Calls the test code: in the library that is named, or else in this program. */

#include <dlfcn.h>
#include <stdio.h>

__attribute__((weak)) int first(int);

int main(int argc, char **argv) {
  int (*call)(int) = first;
  if (argc > 1) {
    void *library = dlopen(argv[1], RTLD_NOW);
    if (!library) return fprintf(stderr, "%s\n", dlerror()), 1;
    call = dlsym(library, "first");
  }
  printf("caught %d\n", call(20));
}
