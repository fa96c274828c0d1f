cmake_minimum_required(VERSION 3.16)
project(gyrokin_bringup NONE)

find_package(ament_cmake REQUIRED)

get_filename_component(root ${CMAKE_CURRENT_SOURCE_DIR}/../.. REALPATH)
install(DIRECTORY ${root}/launch ${root}/config DESTINATION share/${PROJECT_NAME})

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  ament_add_pytest_test(across_packages ${root}/test TIMEOUT 1200)
endif()

ament_package()
