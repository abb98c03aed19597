struct Row { cells: array<vec2u, 2>, tail: u32 }
struct Table { head: u32, rows: array<Row> }
// The bytes after the second row make no whole row.
// bind table: 99 0  1 2 3 4 5 0  6 7 8 9 10 0  11 12
// after table: 99 0  1 2 3 4 5 0  6 7 8 40 10 0  11 12
@group(0) @binding(0) var<storage, read_write> table: Table;
var<workgroup> shared_rows: array<Row, 2>;

@compute @workgroup_size(1)
fn main() {
  var rows = array(table.rows[0], table.rows[1]);
  shared_rows = rows;
  let paths = array(vec3u(0, 2, 0), vec3u(0, 0, 2), vec3u(2, 0, 0), vec3u(1, 0xffffffff, 0), vec3u(1, 1, 1));
  for (var k = 0; k < 5; k++) {
    let p = paths[k] + U(0);
    put3(vec3u(table.rows[p.x].cells[p.y][p.z], rows[p.x].cells[p.y][p.z], shared_rows[p.x].cells[p.y][p.z]));
    table.rows[p.x].cells[p.y][p.z] = 40;
    rows[p.x].cells[p.y][p.z] = 40;
    shared_rows[p.x].cells[p.y][p.z] = 40;
  } //= 0*12 9 9 9
  for (var r = 0; r < 2; r++) {
    put4(vec4u(rows[r].cells[0], rows[r].cells[1]));
    put4(vec4u(shared_rows[r].cells[0], shared_rows[r].cells[1]));
    put(rows[r].tail + shared_rows[r].tail);
  } //= 1 2 3 4 1 2 3 4 10  6 7 8 40 6 7 8 40 20
  put(arrayLength(&table.rows)); //= 2
  // A whole struct out of range is zeros, and storing one does nothing.
  rows[0] = table.rows[U(2)];
  put3(vec3u(rows[0].cells[1], rows[0].tail)); //= 0 0 0
  table.rows[U(2)] = rows[1];
}
