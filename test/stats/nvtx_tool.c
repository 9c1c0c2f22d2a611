/* A profiler that prints each range, built on NVIDIA's own definitions of the protocol. */
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) ((condition) ? (void)0 : (fputs("the tool expected " #condition "\n", stderr), abort()))

static char domain_name[16];

static nvtxDomainHandle_t create_domain(const char *name)
{
    snprintf(domain_name, sizeof domain_name, "%s", name);
    printf("domain %s\n", name);
    return (nvtxDomainHandle_t)domain_name;
}

static int push(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    REQUIRE((char *)domain == domain_name);
    REQUIRE(event->version == NVTX_VERSION && event->size == NVTX_EVENT_ATTRIB_STRUCT_SIZE);
    REQUIRE(event->messageType == NVTX_MESSAGE_TYPE_ASCII && event->colorType == NVTX_COLOR_UNKNOWN);
    printf("[%s", event->message.ascii);
    if (event->payloadType == NVTX_PAYLOAD_TYPE_UNSIGNED_INT64)
        printf(": %llu", (unsigned long long)event->payload.ullValue);
    return 0;
}

static int pop(nvtxDomainHandle_t domain)
{
    REQUIRE((char *)domain == domain_name);
    puts("]");
    return 0;
}

static void unexpected(void)
{
    REQUIRE(!"a call of another slot");
}

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_export)
{
    static const unsigned sizes[] = {
        [NVTX_CB_MODULE_CORE] = NVTX_CBID_CORE_SIZE,     [NVTX_CB_MODULE_CUDA] = NVTX_CBID_CUDA_SIZE,
        [NVTX_CB_MODULE_OPENCL] = NVTX_CBID_OPENCL_SIZE, [NVTX_CB_MODULE_CUDART] = NVTX_CBID_CUDART_SIZE,
        [NVTX_CB_MODULE_CORE2] = NVTX_CBID_CORE2_SIZE,   [NVTX_CB_MODULE_SYNC] = NVTX_CBID_SYNC_SIZE};
    const NvtxExportTableVersionInfo *version = get_export(NVTX_ETID_VERSIONINFO);
    const NvtxExportTableCallbacks *callbacks = get_export(NVTX_ETID_CALLBACKS);
    REQUIRE(version->struct_size == sizeof *version && version->version == NVTX_VERSION);
    REQUIRE(callbacks->struct_size == sizeof *callbacks && !get_export(NVTX_ETID_RESERVED0));
    version->SetInjectionNvtxVersion(NVTX_VERSION);

    NvtxFunctionTable table;
    unsigned size;
    for (NvtxCallbackModule module = NVTX_CB_MODULE_CORE; module <= NVTX_CB_MODULE_SYNC; module++) {
        REQUIRE(callbacks->GetModuleFunctionTable(module, &table, &size) && size == sizes[module] && !table[size]);
        for (unsigned slot = 1; slot < size; slot++)
            *table[slot] = unexpected;
    }
    REQUIRE(!callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_FORCE_INT, &table, &size));
    REQUIRE(callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &table, NULL));
    *table[NVTX_CBID_CORE2_DomainCreateA] = (NvtxFunctionPointer)create_domain;
    *table[NVTX_CBID_CORE2_DomainRangePushEx] = (NvtxFunctionPointer)push;
    *table[NVTX_CBID_CORE2_DomainRangePop] = (NvtxFunctionPointer)pop;
    return !getenv("TOOL_DECLINES");
}
