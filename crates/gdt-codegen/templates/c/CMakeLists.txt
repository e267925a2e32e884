cmake_minimum_required(VERSION 3.21)
project($name$ C)

option(PKG_MONITOR "Check the design's claims at run time, and allow a log of each step" $monitor$)

add_library($name$ src/$name$.c)
target_include_directories($name$ PUBLIC include)
target_compile_features($name$ PRIVATE c_std_99)
if(PKG_MONITOR)
    target_compile_definitions($name$ PUBLIC PKG_MONITOR=1)
else()
    target_compile_definitions($name$ PUBLIC PKG_MONITOR=0)
endif()
# [tests

add_library(pkg_scenarios EXCLUDE_FROM_ALL tests/scenarios.c)
target_include_directories(pkg_scenarios PUBLIC tests)
target_link_libraries(pkg_scenarios PUBLIC $name$)
# ]

if(PROJECT_IS_TOP_LEVEL)
    install(TARGETS $name$)
    install(FILES include/$name$.h TYPE INCLUDE)
    # [agents
    add_executable(simulate examples/simulate.c)
    target_link_libraries(simulate PRIVATE $name$)
    # ]
    # [tests
    enable_testing()
    add_executable(scenarios tests/main.c)
    target_link_libraries(scenarios PRIVATE pkg_scenarios)
    add_test(NAME scenarios COMMAND scenarios)
    # ]
endif()
