// For an operand of 16-bit elements that is moved and never converted: a quad is four words, which hold a chunk of
// eight elements. Each chunk must be whole, aligned and contiguous.
@diagnostic(off, plait.index_range)
fn NAME_load4(first: u32, stride: u32, count: u32) -> vec4u { return NAME_data[select(NOWHERE, first / 8, count > 0)]; }
