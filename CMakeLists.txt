cmake_minimum_required(VERSION 3.20)
project(velocity_kinematics)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(nav_msgs REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)

file(GLOB interfaces RELATIVE "${PROJECT_SOURCE_DIR}" CONFIGURE_DEPENDS action/*.action msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES geometry_msgs nav_msgs sensor_msgs std_msgs)

# The generated messages already make a Python package of this name. Ours goes into the same folder,
# after them, so that our __init__.py replaces their empty one.
ament_get_python_install_dir(python_dir)
install(DIRECTORY ${PROJECT_NAME}/ urdf DESTINATION "${python_dir}/${PROJECT_NAME}"
  PATTERN "*.pyc" EXCLUDE PATTERN "__pycache__" EXCLUDE)

foreach(folder launch config urdf rviz examples)
  install(DIRECTORY ${folder} DESTINATION share/${PROJECT_NAME} OPTIONAL
    PATTERN "*.pyc" EXCLUDE PATTERN "__pycache__" EXCLUDE)
endforeach()

function(install_executable name module destination)
  set(script "${PROJECT_BINARY_DIR}/executables/${name}")
  configure_file(cmake/executable.py.in "${script}" @ONLY
    FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  install(PROGRAMS "${script}" DESTINATION ${destination})
endfunction()

foreach(node jacobian_node servo_node singularity_monitor sim_arm)
  install_executable(${node} ros.nodes.${node} lib/${PROJECT_NAME})
endforeach()
install_executable(servo_node_main ros.nodes.servo_node lib/${PROJECT_NAME})  # MoveIt Servo's name on Humble
install_executable(velocity-kinematics cli.main bin)

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  ament_add_pytest_test(pytest test TIMEOUT 1200)
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
