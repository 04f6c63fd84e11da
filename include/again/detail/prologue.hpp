// Each public header begins with this and ends with epilogue.hpp, which set aside the min and max
// macros of <windows.h>. Neither has an include guard.
#pragma push_macro("min")
#pragma push_macro("max")
#undef min
#undef max
