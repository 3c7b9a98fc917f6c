cmake_minimum_required(VERSION 3.15)
project(game CXX)

find_package(matchspool 0.1 REQUIRED)
add_executable(game game.cpp)
target_link_libraries(game PRIVATE matchspool::matchspool)  # or matchspool::static
