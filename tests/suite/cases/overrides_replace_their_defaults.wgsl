// set width: 6
// set 7: -2.5
// set required: -4
// set enabled: 1
override width: u32 = 2;
@id(7) override gain: f32 = 1;
override required: i32;
override enabled = false;
override untouched = 11u;
override derived = width * 2 + untouched;
var<private> start = derived + 1;
var<workgroup> cells: array<u32, width + 1>;

@compute @workgroup_size(width, width / 3)
fn main(@builtin(local_invocation_index) t: u32) {
  cells[t] = t + 1;
  workgroupBarrier();
  if t == 11 {
    put3(vec3u(width, untouched, derived)); //= 6 11 23
    put_f(gain);     //= -2.5
    put_i(required); //= -4
    put_b(enabled);  //= 1
    put(start);      //= 24
    put(cells[U(6)]); put(cells[U(7)]); //= 7 0
  }
}
