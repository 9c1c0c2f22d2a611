#include <criterion/criterion.h>
#include <string.h>

#include "cli/symbols/names.h"

Test(names, symbols_read_as_their_authors_wrote_them)
{
    static const char *const pairs[][2] = {
        {"solve", "solve"},
        {"solve.part.0.cold", "solve"},
        {"solve@@V_1", "solve"},
        {".omp_outlined.", ".omp_outlined"},
        {"_ZN3fem5fieldIdE9make_roomEm.isra.0", "fem::field<double>::make_room"},
        {"_ZN3fem40a_name_that_is_long_enough_for_this_testINS_40another_name_that_is_long_enough_as_wellIiEEEltERKS3_",
         "fem::a_name_that_is_long_enough_for_this_test<\u2026>::operator<"},
        {"_Znot_mangled", "_Znot_mangled"},
        {"__grid_MOD_refine", "grid::refine"},
        {"grid_mp_refine_", "grid::refine"},
        {"gmp_mp_add", "gmp_mp_add"},
        {"_QMgridPrefine", "grid::refine"},
        {"", ""}};
    for (size_t index = 0; index < sizeof pairs / sizeof *pairs; index++) {
        function_name name = name_of_symbol(pairs[index][0]);
        cr_expect(strcmp(name.text, pairs[index][1]) == 0, "%s gave %s", pairs[index][0], name.text);
    }
}

Test(names, allocators_pass_a_request_on_and_the_programs_own_functions_do_not)
{
    cr_expect(name_passes_on("hypre_CAlloc") && name_passes_on("Kokkos::View<double*>::View") &&
              name_passes_on("pool::allocate"));
    cr_expect(!name_passes_on("grid::allocate_fields") && !name_passes_on("MatSeqAIJCUSPARSECopyToGPU"));
    cr_expect(name_is_foreign("cudaMallocAsync") && !name_is_foreign("cuda_setup"));
    cr_expect(module_is_foreign("/a/libcudart.so.13") && !module_is_foreign("/libcuda.so/libcudasolver.so"));
}
