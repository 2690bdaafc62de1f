// Ranks some readings, totals them, and runs an operator of its own, on a GPU if there is one.

#include <lanewise.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT 6

static void check(lanewise_status status) {
    if (status != LANEWISE_OK) {
        fprintf(stderr, "lanewise: %s\n", lanewise_last_error());
        exit(EXIT_FAILURE);
    }
}

// The predicate `reading > limit`, where the limit is its context: for a GPU, and for the CPU.
static const char ABOVE_PTX[] =
    ".visible .func (.param .b32 result) above(.param .b32 reading, .param .b64 limit) {\n"
    "    .reg .b64 %wide<2>;\n"
    "    .reg .b32 %flag;\n"
    "    ld.param.s32 %wide0, [reading];\n"
    "    ld.param.s64 %wide1, [limit];\n"
    "    set.gt.u32.s64 %flag, %wide0, %wide1;\n"
    "    st.param.b32 [result], %flag;\n"
    "    ret;\n"
    "}\n";

static void above(void *out, const void *reading, const void *unused, void *limit) {
    (void)unused;
    *(uint8_t *)out = *(const int32_t *)reading > (intptr_t)limit;
}

int main(void) {
    lanewise_device *device;
    check(lanewise_device_open(NULL, NULL, &device));
    fprintf(stderr, "lanewise %s on %s\n", lanewise_version(), lanewise_device_name(device));

    // Several calls read the items, so they are copied to the device once.
    const int32_t on_host[COUNT] = {12, -3, 40, 7, 40, 25};
    lanewise_buffer *buffer;
    check(lanewise_buffer_create(device, sizeof on_host, &buffer));
    lanewise_array readings = lanewise_on_device(lanewise_buffer_data(buffer), COUNT, LANEWISE_I32);
    check(lanewise_copy(device, lanewise_on_host(on_host, COUNT, LANEWISE_I32), readings));

    // A call with an output in host memory returns when that is written.
    uint32_t order[COUNT];
    lanewise_sort_options greatest_first = {.descending = 1};
    check(lanewise_argsort(device, readings, lanewise_on_host(order, COUNT, LANEWISE_U32), &greatest_first));
    printf("ranking:");
    for (int i = 0; i < COUNT; i++) printf(" %u", order[i]);

    int64_t total;
    check(lanewise_sum(device, readings, 0, lanewise_on_host(&total, 1, LANEWISE_I64)));
    printf("\ntotal: %lld\n", (long long)total);

    lanewise_operator_definition definition = {
        .inputs = {LANEWISE_I32}, .output = LANEWISE_BOOL, .ptx = ABOVE_PTX, .host = above, .context = (void *)20};
    lanewise_operator *is_high;
    check(lanewise_operator_create(&definition, &is_high));
    int32_t high[COUNT] = {0};
    uint64_t kept;
    check(lanewise_select_if(device, readings, is_high, lanewise_on_host(high, COUNT, LANEWISE_I32),
                             lanewise_on_host(&kept, 1, LANEWISE_U64)));
    printf("above 20:");
    for (uint64_t i = 0; i < kept; i++) printf(" %d", high[i]);
    printf("\n");

    lanewise_operator_destroy(is_high);
    lanewise_buffer_destroy(buffer);
    lanewise_device_destroy(device);
    return EXIT_SUCCESS;
}
