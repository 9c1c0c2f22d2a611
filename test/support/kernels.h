/* kernels.h: the kernels of gpu_vendor.h, as PTX so that no CUDA compiler is needed. The stand-in runs them by name. */
#pragma once

#define KERNEL(name, body)                                                                                             \
    ".visible .entry " name "(.param .u64 address_, .param .u64 bytes_, .param .u32 value_, .param .u64 flags_) {\n"   \
    ".reg .u64 %address, %bytes, %flags, %offset, %step, %at, %now, %end;\n"                                           \
    ".reg .u32 %value, %word, %a, %b, %c;\n"                                                                           \
    ".reg .pred %p;\n"                                                                                                 \
    "ld.param.u64 %address, [address_]; ld.param.u64 %bytes, [bytes_];\n"                                              \
    "ld.param.u32 %value, [value_]; ld.param.u64 %flags, [flags_];\n" body "DONE: ret;\n}\n"

#define EACH_WORD(body)                                                                                                \
    "mov.u32 %a, %ctaid.x; mov.u32 %b, %ntid.x; mov.u32 %c, %tid.x; mad.lo.u32 %a, %a, %b, %c;\n"                      \
    "mul.wide.u32 %offset, %a, 256; mov.u32 %c, %nctaid.x; mul.lo.u32 %b, %b, %c; mul.wide.u32 %step, %b, 256;\n"      \
    "NEXT: setp.ge.u64 %p, %offset, %bytes; @%p bra DONE; add.u64 %at, %address, %offset;\n" body                      \
    "add.u64 %offset, %offset, %step; bra NEXT;\n"

#define UNTIL_DEADLINE(body)                                                                                           \
    "mov.u64 %end, %globaltimer; mad.wide.u32 %end, %value, 1000, %end;\n"                                             \
    "SPIN: " body "mov.u64 %now, %globaltimer; setp.lt.u64 %p, %now, %end; @%p bra SPIN;\n"

// clang-format off
static const char kernel_source[] =
    ".version 6.0\n.target sm_60\n.address_size 64\n"
    KERNEL("fill", EACH_WORD("st.u32 [%at], %value;\n"))
    KERNEL("check", EACH_WORD("ld.volatile.u32 %word, [%at]; setp.ne.u32 %p, %word, %value;\n"
                              "@%p atom.add.u32 %word, [%flags], 1;\n"))
    KERNEL("gate", UNTIL_DEADLINE("ld.volatile.u32 %word, [%flags]; setp.ne.u32 %p, %word, 0; @%p bra DONE;\n")
                   "st.volatile.u32 [%flags+4], 1;\n")
    KERNEL("delay", UNTIL_DEADLINE(""));
// clang-format on
