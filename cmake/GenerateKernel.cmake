# cmake -DGENERATOR=<program> -DDIGEST=<file> -DRETARGET=<retarget.py's command, or nothing>
#       -DSHELF=<folder> -DOUTPUT=<path with no suffix> -P GenerateKernel.cmake -- <argument>...
# Runs the generator, unless the shelf holds what the same code made of the same arguments. A shelf
# is for one kernel and target, and keeps the last version.
set(arguments "")
math(EXPR last "${CMAKE_ARGC} - 1")
foreach(index RANGE 9 ${last})
  list(APPEND arguments "${CMAKE_ARGV${index}}")
endforeach()
file(READ "${DIGEST}" digest)
if(RETARGET)
  list(GET RETARGET 2 script)
  list(GET RETARGET -1 processor)
  file(SHA256 "${script}" script_digest)
  string(APPEND digest ";${script_digest};${processor}")
  list(APPEND arguments ak.emit=llvm)
endif()
string(SHA256 key "${digest};${arguments}")

set(entry "${SHELF}/${key}")
if(NOT EXISTS "${entry}")
  # An entry appears whole, by a rename.
  file(REMOVE_RECURSE "${SHELF}")
  string(RANDOM LENGTH 12 unfinished)
  file(MAKE_DIRECTORY "${SHELF}/${unfinished}")
  execute_process(COMMAND "${GENERATOR}" --autokernel ${arguments} "ak.output=${SHELF}/${unfinished}/kernel"
                  COMMAND_ERROR_IS_FATAL ANY)
  if(RETARGET)
    execute_process(COMMAND ${RETARGET} "${SHELF}/${unfinished}/kernel.ll" COMMAND_ERROR_IS_FATAL ANY)
  endif()
  file(RENAME "${SHELF}/${unfinished}" "${entry}")
endif()
foreach(suffix IN ITEMS metal ptx o inc)
  if(suffix MATCHES "^(o|inc)$" OR EXISTS "${entry}/kernel.${suffix}")
    file(COPY_FILE "${entry}/kernel.${suffix}" "${OUTPUT}.${suffix}")
  endif()
endforeach()
