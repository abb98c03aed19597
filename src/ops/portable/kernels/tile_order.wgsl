// The order in which a matmul's workgroups take the TILE by TILE tiles of its result, and each of them its k-tiles.

struct Tile { batch: u32, corner: vec2u }

// Neighbouring workgroups go down a band of rows before they go across, so that they share their operands in the cache.
fn find_tile(number: u32) -> Tile {
  const BAND = 8u; // rows of tiles
  let tiles = vec2(divide_up(params.m, TILE), divide_up(params.n, TILE));
  let in_batch = number % (tiles.x * tiles.y);
  let top = in_batch / tiles.y / BAND * BAND;
  let height = min(BAND, tiles.x - top);
  let in_band = in_batch - top * tiles.y;
  return Tile(number / (tiles.x * tiles.y), vec2(top + in_band % height, in_band / height) * TILE);
}

// It stops at the end, and so is no plain counter. From one, the compiler would prefetch a k-tile that the kernel has
// prefetched already, into twice the registers.
fn next_k(k: u32) -> u32 { return min(k + TILE_K, params.k); }
