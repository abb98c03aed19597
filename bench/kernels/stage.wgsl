// One stage of a long kernel. The rows on growth repeat it under many names, and call each copy once.
fn stage(lane: u32, seed: vec4f) -> vec4f {
  var sum = seed;
  for (var i = lane; i < arrayLength(&data); i += 64) {
    let item = data[i];
    if item.w < 0 { continue; }
    sum += mix(item, sum.wzyx, 0.25) * inverseSqrt(dot(item, item) + 1);
  }
  tile[lane] = sum;
  workgroupBarrier();
  switch lane % 4 {
    case 0, 1 { sum = max(sum, tile[lane ^ 1]); }
    default { sum.x -= tile[63 - lane].y; }
  }
  workgroupBarrier();
  return sum;
}
