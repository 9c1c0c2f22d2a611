/* Integrates the reaction y' = -k y^2 in SIZE^3 cells with CVODE, and checks it against y = 1 / (1 + k t).
 * As in an operator-split flow code, each step makes a new integrator, and so some twenty new vectors.
 * It uses the GPU if SUNDIALS has CUDA vectors, and needs no CUDA compiler. */
#include <algorithm>
#include <cmath>
#include <stdexcept>

#include <cvode/cvode.h>
#include <sunlinsol/sunlinsol_spgmr.h>
#include <weir/sundials.h>

#include "integrations/measure.hpp"

template <class T> static T *made(T *object)
{
    if (!object)
        throw std::runtime_error("SUNDIALS could not make an object");
    return object;
}

static void check(int result)
{
    if (result < 0)
        throw std::runtime_error("SUNDIALS failed with code " + std::to_string(result));
}

#ifdef SUNDIALS_NVECTOR_CUDA
#include <nvector/nvector_cuda.h>

constexpr int device = 0;
constexpr auto own_helper = SUNMemoryHelper_Cuda;
constexpr auto values_changed = N_VCopyToDevice_Cuda;

static N_Vector new_vector(sunindextype length, SUNMemoryHelper helper)
{
    return N_VNewWithMemHelp_Cuda(length, SUNFALSE, helper, helper->sunctx);
}
#else
#include <nvector/nvector_serial.h>
#include <sunmemory/sunmemory_system.h>

constexpr int device = no_device;
constexpr auto own_helper = SUNMemoryHelper_Sys;

static void values_changed(N_Vector /*unused*/)
{
}

/* SUNDIALS's CPU vectors take no helper, so this is a serial vector over a helper's memory. */
struct helped_content {
    _N_VectorContent_Serial serial;
    SUNMemoryHelper helper;
    SUNMemory memory;
};

static N_Vector new_vector(sunindextype length, SUNMemoryHelper helper)
{
    SUNMemory memory = nullptr;
    check(SUNMemoryHelper_Alloc(helper, &memory, static_cast<std::size_t>(length) * sizeof(sunrealtype),
                                SUNMEMTYPE_HOST, nullptr));
    N_Vector vector = made(N_VMake_Serial(length, static_cast<sunrealtype *>(memory->ptr), helper->sunctx));
    auto *content = static_cast<helped_content *>(made(std::realloc(vector->content, sizeof(helped_content))));
    content->helper = helper;
    content->memory = memory;
    vector->content = content;
    vector->ops->nvclone = [](N_Vector model) {
        return new_vector(N_VGetLength(model), static_cast<helped_content *>(model->content)->helper);
    };
    vector->ops->nvdestroy = [](N_Vector ending) {
        auto *own = static_cast<helped_content *>(ending->content);
        SUNMemoryHelper_Dealloc(own->helper, own->memory, nullptr);
        N_VDestroy_Serial(ending);
    };
    return vector;
}
#endif

static int react(sunrealtype /*time*/, N_Vector y, N_Vector slope, void *rates)
{
    N_VProd(y, y, slope);
    N_VProd(static_cast<N_Vector>(rates), slope, slope);
    N_VScale(-1, slope, slope);
    return 0;
}

static void advance(N_Vector y, N_Vector rates, sunrealtype span)
{
    void *integrator = made(CVodeCreate(CV_BDF, y->sunctx));
    SUNLinearSolver solver = made(SUNLinSol_SPGMR(y, SUN_PREC_NONE, 0, y->sunctx));
    check(CVodeInit(integrator, react, 0, y));
    check(CVodeSetUserData(integrator, rates));
    check(CVodeSStolerances(integrator, 1e-6, 1e-9));
    check(CVodeSetLinearSolver(integrator, solver, nullptr));
    check(CVode(integrator, span, y, &span, CV_NORMAL));
    SUNLinSolFree(solver);
    CVodeFree(&integrator);
}

static double solve(sunindextype cells, SUNMemoryHelper helper)
{
    const int steps = 20;
    N_Vector rates = made(new_vector(cells, helper)), y = made(N_VClone(rates)), exact = made(N_VClone(rates));
    sunrealtype *values = N_VGetArrayPointer(rates);
    for (sunindextype cell = 0; cell < cells; cell++)
        values[cell] = 1 + static_cast<sunrealtype>(cell % 10);
    values_changed(rates);
    N_VConst(1, y);

    for (int step = 0; step < steps; step++)
        advance(y, rates, 1.0 / steps);

    N_VAddConst(rates, 1, exact);
    N_VInv(exact, exact);
    N_VLinearSum(1, y, -1, exact, exact);
    const double error = N_VL1Norm(exact) / static_cast<double>(cells); /* The maximum norm would pass over a NaN. */
    for (N_Vector vector : {rates, y, exact})
        N_VDestroy(vector);
    return error;
}

int main(int count, char **words)
{
    const trial trial = read_trial(count, words, "own|weir|weir-ordered", 1024);
    SUNContext context = nullptr;
#if SUNDIALS_VERSION_MAJOR >= 7
    check(SUNContext_Create(SUN_COMM_NULL, &context));
#else
    check(SUNContext_Create(nullptr, &context));
#endif
    /* Everything here is on the default stream, so stream order is safe. */
    const unsigned flags = trial.allocator == "weir-ordered" ? WEIR_SUNDIALS_STREAM_ORDERED : 0;
    SUNMemoryHelper helper =
        made(trial.allocator == "own" ? own_helper(context) : weir_sundials_helper(context, flags));

    const bool right =
        measure(trial, device, 1e-4, [&] { return solve(trial.size * trial.size * trial.size, helper); });
    SUNMemoryHelper_Destroy(helper);
    SUNContext_Free(&context);
    return weir_served_as_asked(trial, device == no_device ? "host" : "device") && right ? 0 : 1;
}
