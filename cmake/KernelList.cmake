# Has the code generator list an op's kernels and read its tuning tables. These functions read
# autokernel_add_op()'s variables. `listing` collects the script's arguments.

# Runs one of the code generator's scripts, and sets `printed` to its lines.
function(autokernel_run_script script)
  set(python "${Python_EXECUTABLE}")
  if(NOT SKBUILD OR NOT python)
    find_program(AUTOKERNEL_PYTHON_PROGRAM python3 REQUIRED NO_CMAKE_FIND_ROOT_PATH)
    set(python "${AUTOKERNEL_PYTHON_PROGRAM}")
  endif()
  get_property(folder GLOBAL PROPERTY AUTOKERNEL_SCRIPTS)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${folder}/${script}")
  cmake_parse_arguments(PARSE_ARGV 1 GIVEN "" "" "")  # It keeps a semicolon within its argument.
  execute_process(COMMAND "${python}" -B -X utf8 "${folder}/${script}" ${GIVEN_UNPARSED_ARGUMENTS}
                  RESULT_VARIABLE failed OUTPUT_VARIABLE printed ERROR_VARIABLE problems
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(failed)
    message(FATAL_ERROR "autokernel: ${problems}")
  elseif(problems)
    message(WARNING "autokernel: ${problems}")
  endif()
  string(REPLACE "\n" ";" printed "${printed}")
  return(PROPAGATE printed)
endfunction()

function(_autokernel_list_tables)
  if(NOT OP_TABLE)
    set(OP_TABLE tuning/${op}.json)
  endif()
  cmake_path(ABSOLUTE_PATH OP_TABLE NORMALIZE OUTPUT_VARIABLE tables)
  if(AUTOKERNEL_TUNING_DIR)
    list(PREPEND tables "${AUTOKERNEL_TUNING_DIR}/${op}.json")
  endif()
  foreach(table IN LISTS tables)
    # A glob notices a table that appears later.
    string(REGEX REPLACE "([[*?])" "[\\1]" pattern "${table}")
    file(GLOB exists CONFIGURE_DEPENDS "${pattern}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${exists})
    list(APPEND listing --table "${table}")
  endforeach()
  return(PROPAGATE listing)
endfunction()

# What `autokernel tune` needs to build more candidates.
function(_autokernel_list_recipe)
  autokernel_private_link_options(link_options)
  list(JOIN link_options "$<SEMICOLON>" link_options)
  get_target_property(kind ${OP_TARGET} TYPE)
  set(library "$<0:>")
  if(NOT OP_TARGET STREQUAL "autokernel" AND kind MATCHES "^(STATIC|SHARED|MODULE)_LIBRARY$")
    set(library "$<TARGET_FILE:${OP_TARGET}>")
  endif()
  list(APPEND listing
    --recipe generator "${generator_file}" --recipe compiler "${CMAKE_CXX_COMPILER}"
    --recipe headers "$<TARGET_PROPERTY:autokernel::autokernel,INTERFACE_INCLUDE_DIRECTORIES>"
    --recipe link_options "$<0:>${link_options}" --recipe library "${library}"
    --recipe runtime "$<TARGET_FILE:autokernel::autokernel>")
  return(PROPAGATE listing)
endfunction()

function(_autokernel_write_recipe)
  set(folder "${CMAKE_BINARY_DIR}/recipes")
  get_property(several_configurations GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  if(several_configurations)
    set(folder "${CMAKE_BINARY_DIR}/$<CONFIG>/recipes")
  endif()
  # Ops with different prefixes may share a name. The first one has it.
  get_property(taken GLOBAL PROPERTY AUTOKERNEL_RECIPES)
  if(op IN_LIST taken)
    set(op ${symbol})
  endif()
  set_property(GLOBAL APPEND PROPERTY AUTOKERNEL_RECIPES ${op})
  file(GENERATE OUTPUT "${folder}/${op}.json" INPUT "${directory}/recipe.json.in")
endfunction()

# Writes <symbol>_kernels.cpp, and appends the kernels that the tables ask for to `generated`.
function(_autokernel_list_kernels)
  _autokernel_list_tables()
  _autokernel_list_recipe()
  if(OP_TYPES STREQUAL "fixed")
    list(APPEND listing --fixed-types)
  endif()
  list(JOIN listing "\n" lines)
  file(WRITE "${directory}/listing" "${lines}\n")
  autokernel_run_script(kernel_list.py --name ${op} --symbol ${symbol} --directory "${directory}"
                        "@${directory}/listing" "--summary=${OP_SUMMARY}")
  foreach(line IN LISTS printed)
    string(REPLACE " " ";" words "${line}")
    list(POP_FRONT words kernel base types flavour variant)
    string(REGEX REPLACE "[:,]" ";" settings "${variant}")
    list(POP_FRONT settings)
    _autokernel_generate(${kernel} ${op}.${types}.${variant}.${flavour} ${flavour}
                         ${command_${base}} ${settings} ak.variant=${variant})
  endforeach()
  _autokernel_write_recipe()
  return(PROPAGATE generated)
endfunction()
