struct Params { gain: f32, offset: i32, direction: vec3u, rows: array<vec4u, 2> }
// bind params: 1.5 -3 0 0  4 5 6 0  7 8 9 10 11 12 13 14
// bind single: 42
// bind large: 1*4092 2 3 4 5
@group(0) @binding(0) var<uniform> params: Params;
@group(1) @binding(7) var<uniform> single: u32;
@group(0) @binding(3) var<uniform> large: array<vec4u, 1024>;
@group(0) @binding(4) var<uniform> never_used: vec4f;

@compute @workgroup_size(1)
fn main() {
  put_f(params.gain * 2);     //= 3.0
  put_i(params.offset);       //= -3
  put3(params.direction);     //= 4 5 6
  put4(params.rows[U(1)]);    //= 11 12 13 14
  put(params.rows[0][U(3)]);  //= 10
  let copy = params;
  put(copy.rows[U(0)].y);     //= 8
  put(single);                //= 42
  put4(large[U(1023)]);       //= 2 3 4 5
  put4(large[U(1024)]);       //= 0 0 0 0
}
