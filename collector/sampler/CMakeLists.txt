add_library(sampler STATIC process.c sampler.c sources.c)
rankskew_product(sampler)
target_link_libraries(sampler PUBLIC journal)
