enable f16;
struct Row { on: bool, half: vec3h, wide: i64, turn: mat3x3f }
const ROWS = array(Row(true, vec3h(1, -0.5, 3), -5li, mat3x3f(1, 2, 3, 4, 5, 6, 7, 8, 9)), Row(),
                   Row(false, vec3h(4), 1li << 40, mat3x3f()));
const HALVES = array(0.25h, 1.5h, -7h);
const NESTED = array(array(1, 2, 3), array<i32, 3>(), array(7, 8, 9));
override gain = 3u;
var<private> unwritten = array(gain, gain * 2, 11u);
var<private> written = array(1u, 2u, 3u);
// bind spread: 0*8
// after spread: 4.25 6.5 -3.0 0.0 1.25 0.0 -2.0 0.0
@group(0) @binding(0) var<storage, read_write> spread: array<f32>;

fn pick(from_these: array<i32, 3>, i: u32) -> i32 { return from_these[i]; }
fn bump(at: ptr<private, u32>) { *at += 10; }
fn peek(at: ptr<function, array<u32, 2>>) -> u32 { return (*at)[U(1)]; }

@compute @workgroup_size(8)
fn main(@builtin(local_invocation_index) i: u32) {
  if i < 4 { spread[i] = f32(HALVES[i]) + f32(ROWS[i].half.z) + f32(ROWS[i].on) + 5 * f32(i == 1); }
  if i == 4 || i == 6 { spread[i] = f32(HALVES[i - 4]) + f32(ROWS[i - 4].wide >> 40) * 5 + 6 * ROWS[i - 4].turn[0].x; }
  if i > 0 { return; }
  put_b(ROWS[U(0)].on); put_f(f32(ROWS[U(0)].half[U(1)])); put_i(i32(ROWS[U(0)].wide)); //= 1 -0.5 -5
  put_f(ROWS[U(0)].turn[U(2)][U(1)]); put_f(ROWS[U(3)].turn[0][0]);     //= 8.0 0.0
  put_i(NESTED[U(2)][U(0)]); put_i(NESTED[U(1)][U(2)]); put_i(NESTED[U(0)][U(3)]); //= 7 0 0
  put_i(pick(NESTED[2], U(1))); put_i(pick(NESTED[U(0)], U(2))); put_i(NESTED[0][I(-1)]); //= 8 3 0
  put(unwritten[U(1)]); put(unwritten[2]);                              //= 6 11
  bump(&written[U(1)]);
  put(written[U(1)]);                                                   //= 12
  var kept = array(5u, 6u);
  var changed = array(5u, 6u);
  let through = &changed;
  through[U(1)] = 9;
  put(peek(&kept)); put(peek(&changed));                                //= 6 9
  var copy = NESTED;
  copy[U(0)][0] = 4;
  put_i(copy[U(0)][0]); put_i(NESTED[U(0)][0]);                         //= 4 1
}
