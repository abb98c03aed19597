// Scores the candidate transcripts of each utterance with the forward pass of connectionist temporal classification.
// A score is the log of the total probability of every alignment of the transcript with the frames.
// A workgroup takes one transcript, and an invocation one state: the even states are blanks, and the odd are labels.
struct Params { candidates: u32, vocabulary: u32 }

@group(0) @binding(0) var<storage, read> frame_offsets: array<u32>; // where each utterance's frames start
@group(0) @binding(1) var<storage, read> log_probs: array<f32>; // of each token, in each frame
@group(0) @binding(2) var<storage, read> label_offsets: array<u32>; // where each transcript's 1 to 63 labels start
@group(0) @binding(3) var<storage, read> labels: array<u32>;
@group(0) @binding(4) var<storage, read_write> scores: array<f32>;
@group(0) @binding(5) var<uniform> params: Params;

const THREADS = 128u;
const BLANK = 0u;
const IMPOSSIBLE = -1e30;
var<workgroup> alphas: array<array<f32, THREADS>, 2>;

fn log_sum_exp(a: f32, b: f32, c: f32) -> f32 {
  let top = max(a, max(b, c));
  return top + log(exp(a - top) + exp(b - top) + exp(c - top));
}

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) state: u32, @builtin(workgroup_id) group: vec3u) {
  let transcript = group.y * params.candidates + group.x;
  let first_label = label_offsets[transcript];
  let states = 2u * (label_offsets[transcript + 1u] - first_label) + 1u;

  // An alignment may skip the blank between two labels that differ.
  var token = BLANK;
  var may_skip = false;
  if (state < states && state % 2u == 1u) {
    let at = first_label + state / 2u;
    token = labels[at];
    may_skip = state > 1u && labels[at - 1u] != token;
  }

  var alpha = select(IMPOSSIBLE, 0.0, state == 0u);
  var side = 0u;
  alphas[side][state] = alpha;
  workgroupBarrier();

  let end = frame_offsets[group.y + 1u];
  for (var frame = frame_offsets[group.y]; frame < end; frame++) {
    if (state < states) {
      var stepped = IMPOSSIBLE;
      var skipped = IMPOSSIBLE;
      if (state > 0u) { stepped = alphas[side][state - 1u]; }
      if (may_skip) { skipped = alphas[side][state - 2u]; }
      alpha = log_sum_exp(alpha, stepped, skipped) + log_probs[frame * params.vocabulary + token];
      alphas[side ^ 1u][state] = alpha;
    }
    side ^= 1u;
    workgroupBarrier();
  }

  // An alignment ends on the last label, or on the blank after it.
  if (state == states - 1u) {
    let other = alphas[side][state - 1u];
    scores[transcript] = max(alpha, other) + log(1.0 + exp(-abs(alpha - other)));
  }
}
