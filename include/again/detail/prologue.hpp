// Each public header begins with this and ends with epilogue.hpp, which set aside the min and max
// macros of <windows.h>. Neither has an include guard.
#if __cplusplus <= 201703L && !(defined(_MSVC_LANG) && _MSVC_LANG > 201703L)
#error "again: it needs C++20, so compile with -std=c++20 or later"
#endif
#pragma push_macro("min")
#pragma push_macro("max")
#undef min
#undef max
// At -O1, g++ cannot see that an attempt either returns a value or has its exception claimed.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
