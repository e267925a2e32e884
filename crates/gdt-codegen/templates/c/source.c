#include "derived.h"

// A design may hold a test that always gives one answer. Its code follows it to the letter.
#if defined(__clang__)
#pragma clang diagnostic ignored "-Wself-assign"
#endif
#if defined(__GNUC__)
#pragma GCC diagnostic ignored "-Wtautological-compare"
#endif

//[defaults
const pkg_parameters_t PKG_PARAMETERS_DEFAULT = $defaults$;

//]
$definitions$

const char *pkg_lock_name(pkg_lock_t variable) {
    static const char *const names[] = {$lock names$ ""};
    return GDT_TEXT(names, variable);
}

pkg_fault_kind_t pkg_fault_kind(pkg_fault_t fault) { return gdt_kind_of(fault); }

const char *pkg_fault_cause(pkg_fault_t fault) { return GDT_TEXT(PKG_FAULT_CAUSES, (fault & 0xff) - 1); }

const char *pkg_fault_file(pkg_fault_t fault) { return gdt_locate(fault >> 8).file; }

uint32_t pkg_fault_line(pkg_fault_t fault) { return gdt_locate(fault >> 8).line; }

const char *pkg_restore_cause(pkg_restore_error_t error) { return GDT_TEXT(PKG_RESTORE_CAUSES, error); }

int64_t pkg_choice_option(const pkg_choice_t *choice, size_t rank) {
    int64_t option = choice->options.first;
    while (option < choice->options.last && !(gdt_is_open(choice->options, option) && rank-- == 0)) { option++; }
    return option;
}

void pkg_breach_write(const pkg_breach_t *breach, pkg_writer_t *write, void *context) {
    const pkg_arbiter_t out = {.context = context, .log = write};
    const char *verdict = breach->is_undefined ? "is undefined" : GDT_TEXT(PKG_BREACH_VERDICTS, breach->kind);
    const char *const words[] = {": ", GDT_TEXT(PKG_BREACH_NOUNS, breach->kind), " `", breach->claim, "` ", verdict};
    gdt_write(&out, breach->file);
    gdt_write(&out, ":");
    gdt_write_int(&out, breach->line);
    for (size_t at = 0; at < sizeof words / sizeof *words; at++) { gdt_write(&out, words[at]); }
    for (size_t at = 0; at < breach->value_count; at++) {
        gdt_write(&out, at == 0 ? ": " : ", ");
        gdt_write(&out, breach->values[at].name);
        gdt_write(&out, " = ");
        gdt_write_value(&out, breach->values[at].value, false);
    }
}

$agent.c$
