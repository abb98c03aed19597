// Matching the options that name variables with a source's bindings.
#include "naming.h"

#include <string.h>

#include "formats.h"
#include "value.h"

typedef struct roster {
    const options *given;
    const source *code;
    variable *variables;
    size_t variable_count;
} roster;

static variable *find_variable(const roster *work, const assignment *naming) {
    size_t size = naming->kind == OPTION_VALUE ? value_root_size(naming->name) : strlen(naming->name);
    const char *name = format("%.*s", (int)size, naming->name);
    for (size_t i = 0; i < work->variable_count; i++)
        if (strcmp(work->variables[i].info->name, name) == 0) return &work->variables[i];

    const char *file = work->code->desc.name;
    for (size_t i = 0; i < work->code->info->override_count; i++)
        if (strcmp(work->code->info->overrides[i]->name, name) == 0)
            fail("%s: '%s' is an override of %s, not a variable. Fix: use --set %s=VALUE.", naming->typed, name, file,
                 name);
    text *names = text_begin();
    for (size_t i = 0; i < work->variable_count; i++)
        fprintf(names->stream, "%s%s", i ? ", " : "use one of ", work->variables[i].info->name);
    fail("%s: %s has no variable '%s'. Fix: %s%s.", naming->typed, file, name, text_end(names),
         work->variable_count ? "" : "declare it with @group and @binding");
}

static void assign(const roster *work, const assignment *naming) {
    variable *named = find_variable(work, naming);
    const plait_binding_info *info = named->info;
    if (naming->kind == OPTION_IN) named->in = naming;
    if (naming->kind == OPTION_VALUE) {
        if (!named->values) named->values = keep(work->given->assignment_count, sizeof *named->values);
        named->values[named->value_count++] = naming;
    }
    if (naming->kind == OPTION_ZEROS || naming->kind == OPTION_LENGTH) {
        const plait_type *type = info->type;
        if (!type->runtime_sized && (type->kind != PLAIT_TYPE_ARRAY || type->count != naming->count))
            fail("%s: '%s' is %s, whose size is fixed. Fix: drop %s.", naming->typed, info->name, spell(type),
                 naming->kind == OPTION_LENGTH ? "--length"
                                               : "--zeros; a variable that only --out or --value names starts at zero");
        named->zeros = naming;
    }
    if (naming->kind == OPTION_OUT) {
        if (!npy_is_named(naming->value)) formats_require_raw_output(naming->value);
        named->out = naming;
        named->destination = output_prepare(naming->value);
    }
}

variable *variables_collect(const options *given, const source *code) {
    size_t count = code->info->binding_count;
    roster work = {given, code, keep(count, sizeof(variable)), count};
    for (size_t i = 0; i < count; i++) work.variables[i].info = code->info->bindings[i];
    for (size_t i = 0; i < given->assignment_count; i++)
        if (given->assignments[i].kind != OPTION_SET) assign(&work, &given->assignments[i]);
    return work.variables;
}

bool variable_is_named(const variable *self) {
    return self->in || self->zeros || self->out || self->value_count;
}
