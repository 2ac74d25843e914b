// The ELF container. Every offset comes from the file, so each is checked before it is followed.
#include "runtime/object/object.h"

#include "base/error.h"
#include "base/util.h"
#include "runtime/object/metadata.h"

#include <elf.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(KernelDescriptor) == 64, "a kernel descriptor is 64 bytes");

enum { MACHINE_AMDGPU = 224, OS_ABI_HSA = 64, NOTE_METADATA = 32, ABI_TO_VERSION = 2 };

// By the machine number in e_flags: the chips from gfx8 on that LLVM 22 can disassemble. It aborts
// on any other name, so no name reaches it but these.
static const char *const chip_names[256] = {
    [0x28] = "gfx801",          [0x29] = "gfx802",          [0x2a] = "gfx803",
    [0x2b] = "gfx810",          [0x2c] = "gfx900",          [0x2d] = "gfx902",
    [0x2e] = "gfx904",          [0x2f] = "gfx906",          [0x30] = "gfx908",
    [0x31] = "gfx909",          [0x32] = "gfx90c",          [0x33] = "gfx1010",
    [0x34] = "gfx1011",         [0x35] = "gfx1012",         [0x36] = "gfx1030",
    [0x37] = "gfx1031",         [0x38] = "gfx1032",         [0x39] = "gfx1033",
    [0x3c] = "gfx805",          [0x3d] = "gfx1035",         [0x3e] = "gfx1034",
    [0x3f] = "gfx90a",          [0x41] = "gfx1100",         [0x42] = "gfx1013",
    [0x43] = "gfx1150",         [0x44] = "gfx1103",         [0x45] = "gfx1036",
    [0x46] = "gfx1101",         [0x47] = "gfx1102",         [0x48] = "gfx1200",
    [0x49] = "gfx1250",         [0x4a] = "gfx1151",         [0x4c] = "gfx942",
    [0x4e] = "gfx1201",         [0x4f] = "gfx950",          [0x51] = "gfx9-generic",
    [0x52] = "gfx10-1-generic", [0x53] = "gfx10-3-generic", [0x54] = "gfx11-generic",
    [0x55] = "gfx1152",         [0x58] = "gfx1153",         [0x59] = "gfx12-generic",
    [0x5a] = "gfx1251",         [0x5f] = "gfx9-4-generic",
};

typedef struct {
  const uint8_t *bytes;
  size_t size;
  Elf64_Ehdr header;
  Elf64_Shdr symbols, names;
  const uint8_t *metadata;
  size_t metadata_bytes;
  CodeObject *object;
} Elf;

static bool within(uint64_t offset, uint64_t bytes, uint64_t size) {
  return offset <= size && bytes <= size - offset;
}

static bool check_range(const Elf *elf, uint64_t offset, uint64_t bytes, const char *what,
                        GabbroError *error) {
  return within(offset, bytes, elf->size) ||
         fail(error, "the code object is truncated or corrupt: %s lies beyond its %zu bytes", what,
              elf->size);
}

static bool read_target(const Elf *elf, GabbroError *error) {
  static const char *const sramecc[] = {"", "", ":sramecc-", ":sramecc+"};
  static const char *const xnack[] = {"", "", ":xnack-", ":xnack+"};
  CodeObject *object = elf->object;
  uint32_t flags = elf->header.e_flags;
  object->version = elf->header.e_ident[EI_ABIVERSION] + ABI_TO_VERSION;
  if (object->version < 4 || object->version > 6)
    return fail(error, "code object version %d is not supported; 4, 5 and 6 are", object->version);
  object->chip = chip_names[flags & 0xff];
  if (!object->chip)
    return fail(error, "the code object is for an unknown chip (machine number 0x%02x)",
                flags & 0xff);
  object->xnack = (ObjectFeature)(flags >> 8 & 3);
  object->sramecc = (ObjectFeature)(flags >> 10 & 3);
  (void)snprintf(object->target_id, sizeof object->target_id, "%s%s%s", object->chip,
                 sramecc[object->sramecc], xnack[object->xnack]);
  return true;
}

static bool read_header(Elf *elf, GabbroError *error) {
  Elf64_Ehdr *header = &elf->header;
  if (elf->size < SELFMAG || memcmp(elf->bytes, ELFMAG, SELFMAG) != 0)
    return fail(error, "not an AMD GPU code object: it does not start as an ELF file does");
  if (!check_range(elf, 0, sizeof *header, "the ELF header", error))
    return false;
  memcpy(header, elf->bytes, sizeof *header);
  if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB ||
      header->e_machine != MACHINE_AMDGPU || header->e_ident[EI_OSABI] != OS_ABI_HSA)
    return fail(error, "not an AMD GPU code object: it is an ELF file for another machine or OS");
  if (header->e_type != ET_DYN)
    return fail(error, "the code object is not linked; link it with ld.lld -shared");
  if (header->e_phentsize != sizeof(Elf64_Phdr) || header->e_shentsize != sizeof(Elf64_Shdr))
    return fail(error, "the code object is corrupt: its ELF tables have the wrong entry size");
  return check_range(elf, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr),
                     "the segment table", error) &&
         check_range(elf, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr),
                     "the section table", error) &&
         read_target(elf, error);
}

static Elf64_Phdr segment_at(const Elf *elf, size_t index) {
  Elf64_Phdr segment;
  memcpy(&segment, elf->bytes + elf->header.e_phoff + index * sizeof segment, sizeof segment);
  return segment;
}

static Elf64_Shdr section_at(const Elf *elf, size_t index) {
  Elf64_Shdr section;
  memcpy(&section, elf->bytes + elf->header.e_shoff + index * sizeof section, sizeof section);
  return section;
}

// Segments are in ascending order, as ELF requires, so the copying is bounded by the image's size.
static bool load_image(const Elf *elf, GabbroError *error) {
  CodeObject *object = elf->object;
  for (size_t i = 0; i < elf->header.e_phnum; i++) {
    Elf64_Phdr segment = segment_at(elf, i);
    if (segment.p_type != PT_LOAD)
      continue;
    if (!check_range(elf, segment.p_offset, segment.p_filesz, "a segment", error))
      return false;
    if (segment.p_filesz > segment.p_memsz || segment.p_vaddr < object->image_bytes)
      return fail(error, "the code object is corrupt: its segments overlap");
    if (!within(segment.p_vaddr, segment.p_memsz, OBJECT_MAX_IMAGE_BYTES))
      return fail(error, "the code object's segments take more than the limit of %d MiB",
                  OBJECT_MAX_IMAGE_BYTES >> 20);
    object->image_bytes = segment.p_vaddr + segment.p_memsz;
  }
  object->image = calloc(object->image_bytes + 1, 1);
  if (!object->image)
    return fail(error, "out of memory");
  for (size_t i = 0; i < elf->header.e_phnum; i++) {
    Elf64_Phdr segment = segment_at(elf, i);
    if (segment.p_type == PT_LOAD)
      memcpy(object->image + segment.p_vaddr, elf->bytes + segment.p_offset, segment.p_filesz);
  }
  return true;
}

static void find_metadata(Elf *elf, const Elf64_Shdr *section) {
  const uint8_t *notes = elf->bytes + section->sh_offset;
  for (uint64_t at = 0; within(at, sizeof(Elf64_Nhdr), section->sh_size);) {
    Elf64_Nhdr note;
    memcpy(&note, notes + at, sizeof note);
    uint64_t name = at + sizeof note, body = name + (uint64_t)round_up(note.n_namesz, 4);
    if (!within(body, note.n_descsz, section->sh_size))
      return;
    if (note.n_type == NOTE_METADATA && note.n_namesz == sizeof "AMDGPU" &&
        memcmp(notes + name, "AMDGPU", sizeof "AMDGPU") == 0) {
      elf->metadata = notes + body;
      elf->metadata_bytes = note.n_descsz;
      return;
    }
    at = body + (uint64_t)round_up(note.n_descsz, 4);
  }
}

static bool read_sections(Elf *elf, GabbroError *error) {
  for (size_t i = 0; i < elf->header.e_shnum; i++) {
    Elf64_Shdr section = section_at(elf, i);
    if (section.sh_type == SHT_NOBITS)
      continue;
    if (!check_range(elf, section.sh_offset, section.sh_size, "a section", error))
      return false;
    if (section.sh_type == SHT_NOTE && !elf->metadata)
      find_metadata(elf, &section);
    if (section.sh_type == SHT_RELA && (section.sh_flags & SHF_ALLOC) && section.sh_size > 0)
      elf->object->has_relocations = true;
    if (section.sh_type == SHT_DYNSYM && section.sh_link < elf->header.e_shnum) {
      elf->symbols = section;
      elf->names = section_at(elf, section.sh_link);
    }
  }
  if (!elf->metadata)
    return fail(error, "the code object has no AMDGPU metadata note");
  return elf->names.sh_type == SHT_STRTAB || fail(error, "the code object has no symbol table");
}

static Elf64_Sym symbol_at(const Elf *elf, size_t index) {
  Elf64_Sym symbol;
  memcpy(&symbol, elf->bytes + elf->symbols.sh_offset + index * sizeof symbol, sizeof symbol);
  return symbol;
}

static bool find_symbol(const Elf *elf, const char *name, Elf64_Sym *out) {
  size_t bytes = strlen(name) + 1;
  for (size_t i = 0; i < elf->symbols.sh_size / sizeof *out; i++) {
    *out = symbol_at(elf, i);
    if (within(out->st_name, bytes, elf->names.sh_size) &&
        memcmp(elf->bytes + elf->names.sh_offset + out->st_name, name, bytes) == 0)
      return true;
  }
  return false;
}

// The size of the function symbol at `entry`. Hand-written code often gives none, and then runs to
// the next function or the end of its segment. Zero if `entry` is not in an executable segment.
static uint64_t code_size(const Elf *elf, uint64_t entry) {
  uint64_t room = 0;
  for (size_t i = 0; i < elf->header.e_phnum; i++) {
    Elf64_Phdr segment = segment_at(elf, i);
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
        entry - segment.p_vaddr < segment.p_filesz)
      room = segment.p_vaddr + segment.p_filesz - entry;
  }
  for (size_t i = 0; i < elf->symbols.sh_size / sizeof(Elf64_Sym); i++) {
    Elf64_Sym symbol = symbol_at(elf, i);
    uint64_t limit = symbol.st_value == entry ? symbol.st_size : symbol.st_value - entry;
    if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && limit > 0 && limit < room)
      room = limit;
  }
  return room;
}

static bool locate_kernel(void *context, const char *name, ObjectKernel *kernel,
                          GabbroError *error) {
  const Elf *elf = context;
  Elf64_Sym symbol;
  if (!find_symbol(elf, name, &symbol) ||
      !within(symbol.st_value, sizeof kernel->descriptor, elf->object->image_bytes))
    return fail(error, "the code object lacks its descriptor %s", name);
  memcpy(&kernel->descriptor, elf->object->image + symbol.st_value, sizeof kernel->descriptor);
  kernel->code_address = symbol.st_value + (uint64_t)kernel->descriptor.entry_offset;
  kernel->code_bytes = code_size(elf, kernel->code_address);
  if (kernel->code_bytes < 4 || kernel->code_address % 4 != 0)
    return fail(error, "its entry point 0x%" PRIx64 " is not the address of an instruction",
                kernel->code_address);
  return true;
}

bool object_read(const void *bytes, size_t size, CodeObject **out_object, GabbroError *error) {
  Elf elf = {.bytes = bytes, .size = size, .object = calloc(1, sizeof(CodeObject))};
  if (!elf.object)
    return fail(error, "out of memory");
  if (!read_header(&elf, error) || !load_image(&elf, error) || !read_sections(&elf, error) ||
      !metadata_read(elf.metadata, elf.metadata_bytes, locate_kernel, &elf, elf.object, error)) {
    object_destroy(elf.object);
    return false;
  }
  *out_object = elf.object;
  return true;
}

void object_destroy(CodeObject *object) {
  if (!object)
    return;
  for (int i = 0; i < object->kernel_count; i++) {
    ObjectKernel *kernel = &object->kernels[i];
    for (int j = 0; j < kernel->argument_count; j++) {
      free(kernel->arguments[j].name);
      free(kernel->arguments[j].kind);
    }
    free(kernel->arguments);
    free(kernel->name);
  }
  free(object->kernels);
  free(object->image);
  free(object);
}

const ObjectKernel *object_find_kernel(const CodeObject *object, const char *name) {
  for (int i = 0; i < object->kernel_count; i++)
    if (strcmp(object->kernels[i].name, name) == 0)
      return &object->kernels[i];
  return NULL;
}
