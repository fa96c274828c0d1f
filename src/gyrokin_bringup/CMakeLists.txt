cmake_minimum_required(VERSION 3.16)
project(gyrokin_bringup NONE)

option(GYROKIN_PRECOMPILE "Compile the kernels now, and not at each node's first start" ON)

find_package(ament_cmake REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

get_filename_component(root ${CMAKE_CURRENT_SOURCE_DIR}/../.. REALPATH)
install(DIRECTORY ${root}/launch ${root}/config DESTINATION share/${PROJECT_NAME})
ament_python_install_package(${PROJECT_NAME})
install(PROGRAMS scripts/pick_and_place scripts/simulated_controller DESTINATION lib/${PROJECT_NAME})

if(GYROKIN_PRECOMPILE)
  install(CODE "execute_process(COMMAND \"${Python3_EXECUTABLE}\" -m ${PROJECT_NAME}.precompile
    \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\" WORKING_DIRECTORY \"${CMAKE_CURRENT_SOURCE_DIR}\")")
endif()

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  ament_add_pytest_test(across_packages ${root}/test TIMEOUT 1200)
endif()

ament_package()
