# A user's project. CI adds examples/first.c.
cmake_minimum_required(VERSION 3.19)
project(first C)

foreach(unmet 99 0.0.1...<0.1)
  find_package(kerna ${unmet} QUIET)
  if(kerna_FOUND)
    message(FATAL_ERROR "Kerna ${kerna_VERSION} was taken for version ${unmet}")
  endif()
endforeach()

find_package(kerna 0.1 REQUIRED)
find_package(kerna ${kerna_VERSION} EXACT REQUIRED)

add_executable(first first.c)
target_link_libraries(first PRIVATE kerna::kerna)
