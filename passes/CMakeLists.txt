add_library(gabbro_compiler STATIC
  compile.c output_tiles.c pass.c pipeline.c problem.c serialize.c
  graph/configure.c graph/match.c graph/signature.c graph/tile.c
  tile/pipeline_loops.c tile/schedule.c tile/stage.c tile/synchronize.c
  lane/amdgpu.c lane/fragment.c lane/global.c lane/indices.c lane/lds.c lane/lower.c lane/mma.c
)
target_link_libraries(gabbro_compiler PUBLIC gabbro_lib)
