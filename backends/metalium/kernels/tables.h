#pragma once

#include <cstdint>

// What the compiler writes and the kernels read. Every field is one 32-bit word, and every count is
// of tiles unless its name says otherwise.
namespace tw::tables {

using Word = std::uint32_t;

/// The DRAM that the host allocates. Each has one base address, which holds in every bank.
enum Arena : Word { kConstants, kInputs, kOutputs, kScratch, kStores, kOnDemand, kArenas };

inline constexpr Word kMaxSide = 16;
inline constexpr Word kPointers = 8;

/// What only the open device knows: the arguments of every reader and writer.
struct Device {
  Word l1;
  Word counters;
  Word arenas[kArenas];
  Word xs[kMaxSide];         ///< The NoC coordinate of each column of cores,
  Word ys[kMaxSide];         ///< and of each row.
  Word pointers[kPointers];  ///< The entries of the stores that this call uses. The first is 0.
};

/// An address: `place` is a bank of an arena, or a core's L1.
struct Address {
  Word place;
  Word offset;
};
inline constexpr Word kInL1 = 1U << 31U;
constexpr Word bank_place(Word arena, Word bank) { return (arena << 8U) | bank; }
constexpr Word core_place(Word row, Word col) { return kInL1 | (row << 8U) | col; }

/// Counters only rise during an epoch. Whoever reads one clears it once it has its last value.
inline constexpr Word kCounters = 512;
/// The NoC increments only the first word of so many bytes.
inline constexpr Word kCounterBytes = 16;
/// A counter on another core.
constexpr Word remote_counter(Word row, Word col, Word index) {
  return (index << 16U) | (row << 8U) | col;
}
inline constexpr Word kNone = ~Word{0};

/// A ring of tiles that a core reads or writes. Tile `offset` of input `n` lies at
/// `(n * stride + offset) % ring`. A store is a row of rings, and `pointer` chooses one.
struct Peer {
  Address start;
  Word ring;
  Word stride;
  Word pointer;  ///< An index into Device::pointers.
  Word counter;  ///< Here: how many tiles it has had. kNone if they are all there from the start.
  Word release;  ///< There: how many this core needs no more. kNone if nothing waits for that.
  Word due;      ///< What `release` should be by now,
  Word told;     ///< and what it is.
  Word next;     ///< In the list of those for which the two differ.
};

/// Tiles that are neighbours at both ends.
struct Run {
  Word peer;  ///< kNone for tiles that are dropped.
  Word offset;
  Word count;
  Word needed;  ///< The least offset of that peer that any later run reads.
};
inline constexpr Word kChunkRuns = 32;

/// The runs of one input. They stay in DRAM, and pass through `chunk` in L1.
struct Runs {
  Address start;
  Word count;
  Word chunk;
  Word peers;  ///< The byte offset of the first Peer, within this core's table.
  Word peer_count;
  // The kernel's position, which starts at zero.
  Word input;
  Word index;
  Word done;
  Word loaded;  ///< One more than the chunk that is in L1.
};

enum Role : Word { kAlone, kSender, kReceiver, kLookup };

/// How one operand gets into its circular buffer.
struct Feed {
  Role role;
  Word buffer;
  Word start;
  Word ring;
  Word granule;
  Word tile_bytes;
  Word total;
  Runs runs;
  // A multicast. Its sender's `credits` count the receivers that have room for the next granule,
  // and their `arrivals` the granules sent.
  Word credits;
  Word arrivals;
  Word sender;
  Word first_receiver;
  Word last_receiver;
  Word receivers;
  // A lookup. Peer 0 holds the indices, peer 1 zeros, and the others the table, cut by columns.
  Word first_column;
  Word columns;
  // The kernel's position.
  Word room;
  Word filled;
  Word pushed;
  Word asked;
};

/// Constants that this core loads once, for its op's cores to read.
struct Holding {
  Word start;
  Word total;
  Word tile_bytes;
  Runs runs;
  Word listeners;  ///< The byte offset of their remote counters.
  Word listener_count;
};

/// Followed by its feeds, and then its holdings.
struct Reader {
  Word inputs;
  Word feeds;
  Word holdings;
};

/// The output buffer itself, or a queue to which it is copied.
struct Outlet {
  Runs runs;  ///< None for the buffer itself.
  Word capacity;
  Word listeners;
  Word listener_count;
  Word first_release;  ///< The counter of the first listener; the others follow.
  Word written;
};

/// Followed by its outlets.
struct Writer {
  Word start;
  Word ring;
  Word granule;
  Word tile_bytes;
  Word total;
  Word outlets;
};

// Circular buffers: the operands come first.
inline constexpr Word kMaxOperands = 16;
inline constexpr Word kOutput = 16;
inline constexpr Word kFirstTemporary = 17;
inline constexpr Word kBuffers = 32;

enum Kernel : Word { kTilewise, kProduct, kSparse, kReduce, kSplice, kEmbedding };

enum Operation : Word {
  // These fill dest from buffers,
  kCopy,
  kTranspose,
  kAdd,
  kSubtract,
  kMultiply,
  kMaximum,
  // and these work in it.
  kExp,
  kLog,
  kSqrt,
  kReciprocal,
  kSigmoid,
  kTanh,
  kSquare,
  kSine,
  kCosine,
  kAbs,
  kGelu,
  kGeluDerivative,
  kLeakyRelu,
  kPower,
  kReluMin,
  kReluMax
};

/// A part of a tile: all, its top rows, or its left columns.
enum Part : Word { kWhole, kRow, kColumn };
enum Freeing : Word { kKeep, kFreeNow, kFreeAfterRow };

struct StepInput {
  Word buffer;
  Word narrow;  ///< It has one tile for each row of the ublock.
  Freeing freeing;
};

struct Step {
  Operation operation;
  Part part;  ///< What a function computes, or what of `b` fills its tiles.
  Word parameter;
  StepInput a;
  StepInput b;
  Word narrow;
  Word result;     ///< A buffer.
  Word functions;  ///< How many of the next steps work on it before it is packed.
};

struct Intake {
  Word period;     ///< Tiles that the kernel goes through again and again; 0 for a stream.
  Word per_slice;  ///< Each slice has a period of its own.
  Word held;       ///< The tiles that stay for the whole epoch, if all do.
  // A splice's turn, in ublocks.
  Word skip_before;
  Word length;
  Word skip_after;
};

/// The arguments of a compute kernel. Followed by its operands, and then its steps.
struct Compute {
  Word inputs;
  Word slices;
  Word rows;  ///< Of ublocks.
  Word cols;
  Word ublock_rows;
  Word ublock_cols;
  Word operands;
  Word steps;
  // Sums.
  Word sum_steps;
  Word depth;
  Word bias;
  Word transposed;
  Word depthwise;
  Word by_columns;
  Word by_ublock;  ///< The operand that passes comes a ublock at a time, and not a strip.
  Part reduced;    ///< What is left of each tile; kWhole when slices are reduced.
  // A sparse matmul's index.
  Word strips;
  Word pointer_bits;
  Word ublock_bits;
  Word depth_bits;
};

inline constexpr Word kMaxSparseRows = 2048;

}  // namespace tw::tables
