#include "cli/symbols/names.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Systems put libiberty's header in different places. Without options, it leaves out parameters and return types. */
char *cplus_demangle_v3(const char *mangled, int options);

enum {
    LONGEST_WITH_TEMPLATES = 80
};

static bool matches(const char *text, const char *const *patterns, int flags)
{
    while (*patterns && fnmatch(*patterns, text, flags) != 0)
        patterns++;
    return *patterns != NULL;
}

static void drop_template_arguments(const char *name, function_name *out)
{
    size_t length = 0;
    size_t depth = 0;
    for (const char *at = name; *at && length + sizeof "<\u2026>" < sizeof out->text; at++) {
        if (depth == 0 && strncmp(at, "operator", strlen("operator")) == 0) {
            size_t sign = strlen("operator") + strspn(at + strlen("operator"), "<>=-");
            length += (size_t)snprintf(out->text + length, sizeof out->text - length, "%.*s", (int)sign, at);
            at += sign - 1;
        } else if (*at == '<' && depth++ == 0) {
            length += (size_t)snprintf(out->text + length, sizeof out->text - length, "<\u2026>");
        } else if (depth > 0) {
            depth -= *at == '>' && at[-1] != '-';
        } else {
            out->text[length++] = *at;
            out->text[length] = '\0';
        }
    }
}

/* A module's procedure, from gfortran, Intel's compilers or Flang. */
static bool take_fortran(const char *symbol, function_name *out)
{
    static const struct {
        const char *start, *middle, *end;
    } forms[] = {{"__", "_MOD_", ""}, {"", "_mp_", "_"}, {"_QM", "P", ""}};
    for (size_t index = 0; index < sizeof forms / sizeof *forms; index++) {
        size_t start = strlen(forms[index].start);
        const char *middle = strncmp(symbol, forms[index].start, start) ? NULL : strstr(symbol, forms[index].middle);
        const char *procedure = middle ? middle + strlen(forms[index].middle) : "";
        int length = (int)strlen(procedure) - (int)strlen(forms[index].end);
        if (length > 0 && middle > symbol + start && strcmp(procedure + length, forms[index].end) == 0) {
            snprintf(out->text, sizeof out->text, "%.*s::%.*s", (int)(middle - symbol - (ptrdiff_t)start),
                     symbol + start, length, procedure);
            return true;
        }
    }
    return false;
}

function_name name_of_symbol(const char *symbol)
{
    function_name out = {""};
    /* Compilers mark their copies of a function as in "f.part.0", and linkers its version as in "f@V1". */
    char *plain = strndup(symbol, strcspn(symbol + (*symbol != '\0'), ".@") + 1);
    char *demangled = plain ? cplus_demangle_v3(plain, 0) : NULL;
    if (demangled && strlen(demangled) > LONGEST_WITH_TEMPLATES)
        drop_template_arguments(demangled, &out);
    else if (demangled || !plain || !take_fortran(plain, &out))
        snprintf(out.text, sizeof out.text, "%s", demangled ? demangled : plain ? plain : symbol);
    free(demangled);
    free(plain);
    return out;
}

bool name_is_foreign(const char *function)
{
    static const char *const patterns[] = {"weir_*",         "weir::*",       "libcudart_static_*", "__cudart*",
                                           "cudart::*",      "cudaMalloc*",   "cudaHostAlloc*",     "hipMalloc*",
                                           "hipHostMalloc*", "hipHostAlloc*", "__weir_MOD_*",       NULL};
    return matches(function, patterns, 0);
}

bool module_is_foreign(const char *path)
{
    static const char *const patterns[] = {"libweir[._]*", "libcuda.so*", "libcudart[.-]*",
                                           "libamdhip64*", "libhsa-*",    "libsycl.so*",
                                           "libucm[._]*",  "libcupti*",   NULL};
    return matches(basename(path), patterns, 0);
}

bool module_is_vendors_library(const char *path)
{
    static const char *const patterns[] = {"libcublas*",    "libcusparse*",  "libcusolver*", "libcufft*", "libcurand*",
                                           "libcudnn*",     "libcutensor*",  "libnccl*",     "librccl*",  "librocblas*",
                                           "librocsparse*", "librocsolver*", "librocfft*",   NULL};
    return matches(basename(path), patterns, 0);
}

bool module_is_system(const char *path)
{
    static const char *const patterns[] = {"libc.so*", "libc-*.so", "libpthread[.-]*", "ld-*.so*", NULL};
    return matches(basename(path), patterns, 0);
}

/* A name such as allocate_fields is left alone, since its lines tell what is allocated. */
bool name_passes_on(const char *function)
{
    static const char *const patterns[] = {
        "*malloc*",  "*calloc*",     "*realloc*",      "*::allocate",   "*::alloc", "*::do_allocate", "*operator new*",
        "std::*",    "__gnu_cxx::*", "thrust::*",      "cub::*",        "cuda::*",  "Kokkos::*",      "rmm::*",
        "umpire::*", "c10::*",       "amrex::*Arena*", "mfem::Memory*", NULL};
    return matches(function, patterns, FNM_CASEFOLD);
}
