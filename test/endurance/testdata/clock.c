// Preloaded, this moves the wall clock of a Go program, and of nothing else, by the
// seconds in the file that CLOCK_SHIFT names. Go asks the vDSO and not libc for the
// time, so before Go starts this puts a stand-in for the vDSO in the auxiliary vector.
#include <elf.h>
#include <fcntl.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#ifdef __aarch64__
#define SYMBOL "__kernel_clock_gettime"
#else
#define SYMBOL "__vdso_clock_gettime"
#endif

static const volatile int64_t* shift;

static int shifted_time(clockid_t clock, struct timespec* now) {
  int status = clock_gettime(clock, now);
  if (clock == CLOCK_REALTIME) now->tv_sec += *shift;
  return status;
}

// As much of a shared object as it takes to look one symbol up.
static struct image {
  Elf64_Ehdr header;
  Elf64_Phdr segments[2];
  Elf64_Dyn dynamic[5];
  Elf64_Sym symbols[2];
  Elf64_Verdef version;
  Elf64_Word hash[5];
  char names[32];
} vdso = {
    .header = {.e_phoff = offsetof(struct image, segments), .e_phnum = 2},
    .segments = {{.p_type = PT_LOAD}, {.p_type = PT_DYNAMIC, .p_offset = offsetof(struct image, dynamic)}},
    .dynamic = {{DT_SYMTAB, {offsetof(struct image, symbols)}},
                {DT_HASH, {offsetof(struct image, hash)}},
                {DT_VERDEF, {offsetof(struct image, version)}},
                {DT_STRTAB, {offsetof(struct image, names)}}},
    .symbols = {[1] = {.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), .st_shndx = 1}},
    .version = {.vd_flags = VER_FLG_BASE},
    .hash = {1, 2, 1},  // one bucket, which holds the second of two symbols
    .names = SYMBOL,
};

__attribute__((constructor)) static void replace_vdso(int argc, char** argv) {
  int file = open(getenv("CLOCK_SHIFT"), O_RDONLY);
  shift = mmap(NULL, sizeof(*shift), PROT_READ, MAP_SHARED, file, 0);
  if (shift == MAP_FAILED) abort();
  close(file);
  vdso.symbols[1].st_value = (uintptr_t)shifted_time - (uintptr_t)&vdso;

  char** environment = argv + argc + 1;
  while (*environment) environment++;
  for (Elf64_auxv_t* entry = (Elf64_auxv_t*)(environment + 1); entry->a_type != AT_NULL; entry++) {
    if (entry->a_type == AT_SYSINFO_EHDR) entry->a_un.a_val = (uintptr_t)&vdso;
  }
}
