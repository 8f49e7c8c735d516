add_library_part(verify *.cpp)
