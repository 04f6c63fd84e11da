// The library's version, for the preprocessor. CMake reads it from here.
#pragma once

// NOLINTBEGIN(modernize-macro-to-enum)
#define AGAIN_VERSION_MAJOR 0
#define AGAIN_VERSION_MINOR 2
#define AGAIN_VERSION_PATCH 0
// NOLINTEND(modernize-macro-to-enum)
