# The linker's options for a shared library that holds a copy of ours. It must neither lend those
# symbols to its host nor take a namesake's, and it drops what it does not call.
function(autokernel_private_link_options result)
  if(APPLE)  # A Mach-O library calls its own functions anyway.
    set(${result} -Wl,-dead_strip "-Wl,-load_hidden,$<TARGET_FILE:autokernel::autokernel>" PARENT_SCOPE)
  else()
    set(${result} -Wl,--exclude-libs,ALL,--gc-sections,-Bsymbolic PARENT_SCOPE)
  endif()
endfunction()

function(autokernel_link_privately target)
  autokernel_private_link_options(options)
  target_link_options(${target} PRIVATE ${options})
endfunction()
