// Asking for findings, and printing them.
#include "findings.h"

void findings_begin(plait_device *device, const options *given) {
    plait_status status =
        plait_findings_enable(device, PLAIT_FINDINGS_DEFAULT | (given->finds_nan ? PLAIT_FINDING_NAN : 0));
    if (status == PLAIT_ERROR_UNSUPPORTED && given->finds_nan)
        fail("--find-nan needs the device that checks kernels. Fix: add --device reference.");
    if (status == PLAIT_ERROR_UNSUPPORTED && given->strict)
        fputs("plait: --strict has checked only the source; --device reference finds races and bad indices\n", stderr);
    if (status != PLAIT_ERROR_UNSUPPORTED) require(status);
}

size_t findings_print(plait_device *device) {
    const plait_finding_list *list = NULL;
    plait_status status = plait_findings_take(device, &list);
    if (status == PLAIT_ERROR_UNSUPPORTED) return 0;
    require(status);
    for (size_t i = 0; i < list->count; i++) {
        const plait_finding *finding = list->findings[i];
        fprintf(stderr, "%s\n", finding->text);
        if (finding->count > 1)
            fprintf(stderr, "    met %" PRIu64 " times%s\n", finding->count,
                    finding->is_same_value ? ", always storing the value that was there" : "");
    }
    if (list->dropped)
        fprintf(stderr, "plait: %" PRIu64 " more were met past the limit of %d findings\n", list->dropped,
                PLAIT_MAX_FINDINGS);
    size_t count = list->count;
    plait_finding_list_free(list);
    return count;
}
