/* A kernel refers to nothing but its own constants, since it reaches outside functions through a table
 * that it is passed. So it can be linked once, here, into an image that runs at any page-aligned address.
 * Loading an image is then just a copy, which needs no LLVM.
 *
 * Linking lays the sections of code and constants end to end, copies them, and applies their relocations.
 * A relocation says that the instruction at some "site" refers to some "target". Here both are offsets in
 * the image. For example, let .text be at 0 and .rodata at 0x200, and let an x86 load of the first
 * constant have its displacement at the site 0x14. The addend is -4, because x86 counts from the
 * instruction's end. So the target is 0x1fc, and the displacement becomes 0x1fc - 0x14.
 *
 * The image of a group ends with a directory, which says where each of its kernels starts.
 *
 * The object comes straight from LLVM, so its structure is trusted. */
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

/* AArch64 addresses a constant in two instructions. ADRP finds its 4 KiB page relative to the
 * instruction's own, and an add or a load supplies the offset within that page. This is why an image must
 * start on a page. */
enum { PAGE_BITS = 12, PAGE_MASK = (1 << PAGE_BITS) - 1 };

static size_t round_up(size_t offset, size_t alignment) {
    return (offset + alignment - 1) / alignment * alignment;
}

/* Whether the section holds code or constants, and so belongs in the image. */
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

/* Gives each loaded section its offset in the image, and returns the end of the last one. */
static size_t place_sections(object *file) {
    size_t end = 0;
    for (size_t i = 0; i < file->section_count; i++) {
        const Elf64_Shdr *section = &file->sections[i];
        if (!is_loaded(section)) continue;
        file->places[i] = round_up(end, KN_MAX(section->sh_addralign, 1));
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

/* The immediate field of an AArch64 add, load or store: the target's offset in its page, counted in units of
 * 2 ** scale bytes. */
static uint32_t page_offset_field(int64_t target, int scale) {
    enum { FIELD_POSITION = 10 };
    uint32_t units = (uint32_t)(target & PAGE_MASK) >> scale;
    return units << FIELD_POSITION;
}

/* The immediate of an ADRP: a signed count of pages, whose 21 bits are split between two fields. */
static uint32_t page_distance_field(int64_t target, int64_t site) {
    enum { LOW_BITS = 2, LOW_POSITION = 29, HIGH_BITS = 19, HIGH_POSITION = 5 };
    uint32_t pages = (uint32_t)((target >> PAGE_BITS) - (site >> PAGE_BITS));
    uint32_t low = pages & ((1U << LOW_BITS) - 1);
    uint32_t high = (pages >> LOW_BITS) & ((1U << HIGH_BITS) - 1);
    return (low << LOW_POSITION) | (high << HIGH_POSITION);
}

/* Returns the bits to set in the 32-bit word at `site`, where LLVM has left the field zero. One switch
 * serves both architectures, because these type numbers do not overlap. */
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

/* Applies a section of relocations. Its sh_info is the index of the section that they patch. */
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
    /* LLVM's buffer may not be aligned for ELF's structs, but a copy is. */
    object file = {.bytes = KN_COPY(arena, bytes, size)};
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)file.bytes;
    file.sections = (const Elf64_Shdr *)(file.bytes + header->e_shoff);
    file.section_count = header->e_shnum;
    file.places = KN_NEW(arena, size_t, file.section_count);
    find_symbols(&file);
    size_t image_size = place_sections(&file);
    size_t directory = round_up(image_size, sizeof(int32_t));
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
    memcpy(owned, file.image, image_size);
    *image = (kn_image){.bytes = owned, .size = image_size, .entry = entry};
}
