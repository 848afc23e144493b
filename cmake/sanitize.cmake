# The Sanitize build type, for Clang: one set of objects under ASan and UBSan serves the tests, the
# command and the fuzz targets.
# UBSan's checks of pointers take most of its compile time, and ASan finds what matters of them.
set(sanitizers -fsanitize=address,undefined,float-cast-overflow
    -fno-sanitize=null,vptr,function,object-size,pointer-overflow -fno-sanitize-recover=all)
add_compile_options(${sanitizers} -g1 -fno-omit-frame-pointer -fsanitize-address-use-after-return=never)
add_compile_options(-Wno-deprecated-declarations)  # Clang 19 says so of libstdc++ 12 itself.
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(${sanitizers})

# Makes a target's code guide the fuzzer. Tracing comparisons would slow each loop severalfold.
function(veery_guide_fuzzer target)
  target_compile_options(${target} PRIVATE -O1 -fsanitize-coverage=inline-8bit-counters,pc-table)
endfunction()
