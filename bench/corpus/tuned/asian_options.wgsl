// Monte Carlo prices of calls on a stock's average price. A workgroup shares the random paths of one option.
struct Params { paths: u32, date_pairs: u32, seed: u32, rate: f32 }
struct Contract { spot: f32, strike: f32, volatility: f32, years: f32 }

@group(0) @binding(0) var<storage, read> contracts: array<Contract>;
@group(0) @binding(1) var<storage, read_write> prices: array<f32>;
@group(0) @binding(2) var<uniform> params: Params;

const PI = 3.14159265;
const THREADS = 128u;
var<workgroup> partial: array<f32, THREADS>;

// The PCG generator.
fn random_bits(state: ptr<function, u32>) -> u32 {
  *state = *state * 747796405u + 2891336453u;
  let bits = ((*state >> ((*state >> 28u) + 4u)) ^ *state) * 277803737u;
  return (bits >> 22u) ^ bits;
}

// In (0, 1].
fn random_unit(state: ptr<function, u32>) -> f32 { return f32((random_bits(state) >> 8u) + 1u) / 16777216.0; }

// Two normal deviates, by the Box-Muller transform.
fn random_normals(state: ptr<function, u32>) -> vec2f {
  let radius = sqrt(max(-2.0 * log(random_unit(state)), 0.0));
  let angle = PI * (2.0 * random_unit(state) - 1.0);
  return radius * vec2f(cos(angle), sin(angle));
}

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) t: u32,
        @builtin(workgroup_id) group: vec3u) {
  let contract = contracts[group.x];
  let dates = f32(2u * params.date_pairs);
  let dt = contract.years / dates;
  let drift = (params.rate - 0.5 * contract.volatility * contract.volatility) * dt;
  let spread = contract.volatility * sqrt(dt);
  var seed = params.seed + id.x;
  var state = random_bits(&seed);

  var payoffs = 0.0;
  for (var path = t; path < params.paths; path += THREADS) {
    var stock = contract.spot;
    var total = 0.0;
    for (var pair = 0u; pair < params.date_pairs; pair++) {
      let growth = exp(drift + spread * random_normals(&state));
      stock *= growth.x;
      total += stock;
      stock *= growth.y;
      total += stock;
    }
    payoffs += max(total / dates - contract.strike, 0.0);
  }

  partial[t] = payoffs;
  for (var stride = THREADS / 2u; stride > 0u; stride /= 2u) {
    workgroupBarrier();
    if (t < stride) { partial[t] += partial[t + stride]; }
  }
  if (t == 0u) { prices[group.x] = exp(-params.rate * contract.years) * partial[0] / f32(params.paths); }
}
