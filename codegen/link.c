#include "codegen/link.h"

#include <elf.h>
#include <stdlib.h>

typedef struct object {
    const char *bytes;
    const Elf64_Shdr *sections;
    size_t section_count;
    const Elf64_Sym *symbols;
    size_t symbol_count;
    const char *names;
    size_t *places; /* each section's offset in the image */
    char *image;
} object;

/* AArch64 addresses a constant as a 4 KiB page and an offset in it. */
enum { PAGE_BITS = 12, PAGE_MASK = (1 << PAGE_BITS) - 1 };

static bool is_loaded(const Elf64_Shdr *section) {
    return section->sh_type == SHT_PROGBITS && (section->sh_flags & SHF_ALLOC);
}

static void find_symbols(object *file) {
    for (size_t i = 0; i < file->section_count; i++) {
        const Elf64_Shdr *section = &file->sections[i];
        if (section->sh_type != SHT_SYMTAB) continue;
        file->symbols = (const Elf64_Sym *)(file->bytes + section->sh_offset);
        file->symbol_count = section->sh_size / sizeof(Elf64_Sym);
        file->names = file->bytes + file->sections[section->sh_link].sh_offset;
        return;
    }
    kn_raise(KERNA_ERROR_COMPILE, "a kernel's object has no symbols");
}

/* Returns the image's size. */
static size_t place_sections(object *file) {
    size_t end = 0;
    for (size_t i = 0; i < file->section_count; i++) {
        const Elf64_Shdr *section = &file->sections[i];
        if (!is_loaded(section)) continue;
        size_t alignment = KN_MAX(section->sh_addralign, 1);
        file->places[i] = (end + alignment - 1) / alignment * alignment;
        end = file->places[i] + section->sh_size;
    }
    return end;
}

static int64_t place_of(const object *file, const Elf64_Sym *symbol) {
    if (symbol->st_shndx >= file->section_count || !is_loaded(&file->sections[symbol->st_shndx]))
        kn_raise(KERNA_ERROR_COMPILE, "a kernel needs the outside symbol '%s'",
                 file->names + symbol->st_name);
    return (int64_t)(file->places[symbol->st_shndx] + symbol->st_value);
}

/* The immediate of an instruction that adds an offset in a page, in units of 2 ** scale bytes. */
static uint32_t page_offset_field(int64_t target, int scale) {
    return (uint32_t)(target & PAGE_MASK) >> scale << 10;
}

static uint32_t page_distance_field(int64_t target, int64_t site) {
    uint32_t pages = (uint32_t)((target >> PAGE_BITS) - (site >> PAGE_BITS));
    return (pages & 3) << 29 | (pages >> 2 & 0x7ffff) << 5;
}

/* The bits to set in the word at `site`. The two architectures' type numbers do not overlap. */
static uint32_t relocation_field(uint32_t type, int64_t target, int64_t site) {
    switch (type) {
    case R_X86_64_PC32: return (uint32_t)(target - site);
    case R_AARCH64_ADR_PREL_PG_HI21: return page_distance_field(target, site);
    case R_AARCH64_ADD_ABS_LO12_NC:
    case R_AARCH64_LDST8_ABS_LO12_NC: return page_offset_field(target, 0);
    case R_AARCH64_LDST16_ABS_LO12_NC: return page_offset_field(target, 1);
    case R_AARCH64_LDST32_ABS_LO12_NC: return page_offset_field(target, 2);
    case R_AARCH64_LDST64_ABS_LO12_NC: return page_offset_field(target, 3);
    case R_AARCH64_LDST128_ABS_LO12_NC: return page_offset_field(target, 4);
    default: kn_raise(KERNA_ERROR_COMPILE, "a kernel has a relocation of the unknown type %u", type);
    }
}

static void relocate(const object *file, const Elf64_Shdr *section) {
    const Elf64_Rela *entries = (const Elf64_Rela *)(file->bytes + section->sh_offset);
    for (size_t i = 0; i < section->sh_size / sizeof *entries; i++) {
        const Elf64_Rela *entry = &entries[i];
        int64_t target = place_of(file, &file->symbols[ELF64_R_SYM(entry->r_info)]) + entry->r_addend;
        int64_t site = (int64_t)(file->places[section->sh_info] + entry->r_offset);
        uint32_t word;
        memcpy(&word, file->image + site, sizeof word);
        word |= relocation_field(ELF64_R_TYPE(entry->r_info), target, site);
        memcpy(file->image + site, &word, sizeof word);
    }
}

static size_t find_function(const object *file, const char *name) {
    for (const Elf64_Sym *symbol = file->symbols; symbol < file->symbols + file->symbol_count; symbol++) {
        if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && strcmp(file->names + symbol->st_name, name) == 0)
            return (size_t)place_of(file, symbol);
    }
    kn_raise(KERNA_ERROR_COMPILE, "a kernel's object lacks the function '%s'", name);
}

static void write_directory(const object *file, size_t directory, const kn_code *codes, size_t slot_count) {
    for (size_t slot = 0; slot < slot_count; slot++) {
        if (!codes[slot].name) continue;
        int32_t distance = (int32_t)find_function(file, codes[slot].name) - (int32_t)directory;
        memcpy(file->image + directory + slot * sizeof distance, &distance, sizeof distance);
    }
}

void kn_link(kn_arena *arena, const char *bytes, size_t size, const kn_code *codes, size_t slot_count,
             kn_image *image) {
    object file = {.bytes = KN_COPY(arena, bytes, size)}; /* aligned, which LLVM's buffer need not be */
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)file.bytes;
    file.sections = (const Elf64_Shdr *)(file.bytes + header->e_shoff);
    file.section_count = header->e_shnum;
    file.places = KN_NEW(arena, size_t, file.section_count);
    find_symbols(&file);
    size_t image_size = place_sections(&file);
    size_t directory = (image_size + sizeof(int32_t) - 1) / sizeof(int32_t) * sizeof(int32_t);
    if (slot_count) image_size = directory + slot_count * sizeof(int32_t);
    file.image = KN_NEW(arena, char, image_size);
    for (size_t i = 0; i < file.section_count; i++) {
        const Elf64_Shdr *section = &file.sections[i];
        if (is_loaded(section))
            memcpy(file.image + file.places[i], file.bytes + section->sh_offset, section->sh_size);
    }
    for (size_t i = 0; i < file.section_count; i++) {
        const Elf64_Shdr *section = &file.sections[i];
        if (section->sh_type == SHT_RELA && is_loaded(&file.sections[section->sh_info]))
            relocate(&file, section);
    }
    write_directory(&file, directory, codes, slot_count);
    size_t entry = slot_count ? directory : find_function(&file, codes->name);
    void *owned = malloc(KN_MAX(image_size, 1));
    if (!owned) kn_raise(KERNA_ERROR_MEMORY, "cannot allocate %zu bytes for a kernel", image_size);
    *image = (kn_image){memcpy(owned, file.image, image_size), image_size, entry};
}
