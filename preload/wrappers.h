/* wrappers.h: makes a vendor's exported functions and its table from the list that PRELOAD_FUNCTIONS names.
 *
 * PRELOAD_WRAP(symbol, version, count of arguments, handler) is an ordinary function.
 * PRELOAD_WRAP_QUICK(the same, and a function of quick.h) tries that first.
 * PRELOAD_WRAP_OPEN(symbol, version, opener) opens an IPC handle, which is passed by value and so is no word. The
 * vendor's function `opener` serves it. */
#pragma once

#include "preload/handlers.h"
#include "preload/ipc.h"
#include "preload/quick.h"
#include "preload/symbols.h"

/* With a type these are a list of parameters, and with none the list of their names. */
#define PRELOAD_WORDS_1(type) type a
#define PRELOAD_WORDS_2(type) PRELOAD_WORDS_1(type), type b
#define PRELOAD_WORDS_3(type) PRELOAD_WORDS_2(type), type c
#define PRELOAD_WORDS_4(type) PRELOAD_WORDS_3(type), type d
#define PRELOAD_WORDS_5(type) PRELOAD_WORDS_4(type), type e
#define PRELOAD_WORDS_6(type) PRELOAD_WORDS_5(type), type f
#define PRELOAD_WORDS_8(type) PRELOAD_WORDS_6(type), type g, type h
#define PRELOAD_WORDS_10(type) PRELOAD_WORDS_8(type), type i, type j
#define PRELOAD_WORDS_11(type) PRELOAD_WORDS_10(type), type k

#define PRELOAD_WRAP(symbol, version, count, handler) INDEX_OF_##symbol,
#define PRELOAD_WRAP_QUICK(symbol, version, count, handler, quick) INDEX_OF_##symbol,
#define PRELOAD_WRAP_OPEN(symbol, version, opener) INDEX_OF_##symbol,
enum {
#include PRELOAD_FUNCTIONS
    FUNCTION_COUNT
};

static preload_function functions[FUNCTION_COUNT];

/* A later library may define the name too, to watch the calls. It gets them first, and its lookup of the vendor's
 * function leads to the wrapper. */
#define PRELOAD_DEFINE(symbol, parameters, arguments, body)                                                            \
    static int wrap_##symbol parameters                                                                                \
    {                                                                                                                  \
        return body;                                                                                                   \
    }                                                                                                                  \
    PRELOAD_EXPORT int symbol parameters;                                                                              \
    int symbol parameters                                                                                              \
    {                                                                                                                  \
        __typeof__(symbol) *next = wrap_##symbol;                                                                      \
        preload_find_later(&functions[INDEX_OF_##symbol], &next);                                                      \
        return next == wrap_##symbol ? (body) : next arguments;                                                        \
    }
#define PRELOAD_HANDLE(symbol, count, handler)                                                                         \
    handler(&(preload_call){&functions[INDEX_OF_##symbol], {PRELOAD_WORDS_##count()}, __builtin_return_address(0)})
#define PRELOAD_WRAP(symbol, version, count, handler)                                                                  \
    PRELOAD_DEFINE(symbol, (PRELOAD_WORDS_##count(preload_word)), (PRELOAD_WORDS_##count()),                           \
                   PRELOAD_HANDLE(symbol, count, handler))
#define PRELOAD_WRAP_QUICK(symbol, version, count, handler, quick)                                                     \
    PRELOAD_DEFINE(symbol, (PRELOAD_WORDS_##count(preload_word)), (PRELOAD_WORDS_##count()),                           \
                   quick(&functions[INDEX_OF_##symbol], PRELOAD_WORDS_##count())                                       \
                       ? PRELOAD_SUCCESS                                                                               \
                       : PRELOAD_HANDLE(symbol, count, handler))
#define PRELOAD_WRAP_OPEN(symbol, version, opener)                                                                     \
    PRELOAD_DEFINE(symbol, (void **ptr, preload_ipc_handle handle, unsigned flags), (ptr, handle, flags),              \
                   preload_ipc_open(&functions[INDEX_OF_##opener], ptr, &handle, flags))
#include PRELOAD_FUNCTIONS

#define PRELOAD_WRAP(symbol, version, count, handler)                                                                  \
    {&PRELOAD_VENDOR,          #symbol, version, count, handler, (void (*)(void))(wrap_##symbol),                      \
     (void (*)(void))(symbol), NULL,    NULL,    NULL},
#define PRELOAD_WRAP_QUICK(symbol, version, count, handler, quick) PRELOAD_WRAP(symbol, version, count, handler)
#define PRELOAD_WRAP_OPEN(symbol, version, opener) PRELOAD_WRAP(symbol, version, 3, NULL)
static preload_function functions[FUNCTION_COUNT] = {
#include PRELOAD_FUNCTIONS
};
