target_sources(ops_tuned PRIVATE ops/tuned_arrays.c)
