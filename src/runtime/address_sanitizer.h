// Whether this build is under AddressSanitizer, which GCC and Clang announce differently.
#pragma once

namespace veery {

#if defined(__clang__)
constexpr bool kAddressSanitizer = __has_feature(address_sanitizer);
#elif defined(__SANITIZE_ADDRESS__)
constexpr bool kAddressSanitizer = true;
#else
constexpr bool kAddressSanitizer = false;
#endif

}  // namespace veery
