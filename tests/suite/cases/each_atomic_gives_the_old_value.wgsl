struct Cells { unsigned: atomic<u32>, signed: atomic<i32> }
// bind far: 10 10
// after far: 77 -9
@group(0) @binding(0) var<storage, read_write> far: Cells;
var<workgroup> near: Cells;

@compute @workgroup_size(1)
fn main() {
  put(atomicAdd(&far.unsigned, U(5)));          //= 10
  put(atomicSub(&far.unsigned, U(16)));         //= 15
  put(atomicMax(&far.unsigned, U(3)));          //= 0xffffffff
  put(atomicMin(&far.unsigned, U(12)));         //= 0xffffffff
  put(atomicAnd(&far.unsigned, U(10)));         //= 12
  put(atomicOr(&far.unsigned, U(9)));           //= 8
  put(atomicXor(&far.unsigned, U(3)));          //= 9
  put(atomicExchange(&far.unsigned, U(4)));     //= 10
  let missed = atomicCompareExchangeWeak(&far.unsigned, U(5), 66);
  put(missed.old_value); put_b(missed.exchanged); //= 4 0
  for (var tries = 0; tries < 100 && !atomicCompareExchangeWeak(&far.unsigned, U(4), 77).exchanged; tries++) {}
  put(atomicLoad(&far.unsigned));               //= 77
  put_i(atomicMin(&far.signed, I(-9)));         //= 10
  put_i(atomicMax(&far.signed, I(-20)));        //= -9

  atomicStore(&near.signed, I(2147483647));
  put_i(atomicAdd(&near.signed, I(1)));         //= 2147483647
  put_i(atomicMax(&near.signed, I(5)));         //= -2147483648
  put_i(atomicMin(&near.signed, I(-2)));        //= 5
  put_i(atomicSub(&near.signed, I(-14)));       //= -2
  put_i(atomicAnd(&near.signed, I(10)));        //= 12
  put_i(atomicOr(&near.signed, I(9)));          //= 8
  put_i(atomicXor(&near.signed, I(-1)));        //= 9
  put_i(atomicExchange(&near.signed, I(-4)));   //= -10
  for (var tries = 0; tries < 100 && !atomicCompareExchangeWeak(&near.signed, I(-4), -7).exchanged; tries++) {}
  put_i(atomicLoad(&near.signed));              //= -7
  put(atomicMax(&near.unsigned, U(0x80000000))); //= 0
  put(atomicMin(&near.unsigned, U(1)));         //= 0x80000000
  put(atomicLoad(&near.unsigned));              //= 1
}
