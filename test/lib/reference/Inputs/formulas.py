"""What a random graph's maps compute: lines from %a and %b to %r, and the same in NumPy."""

import math

import numpy as np

F = np.float32


def erf(x):
    return np.vectorize(math.erf)(x).astype(F)


def quantize(x):
    return np.fmin(np.fmax(np.rint(x / F(0.0625)), F(-128)), F(127)).astype(np.int32)


def unsigned(x):
    return x.astype(np.uint32)


# A line without a type is in that of the table.
FLOATS = [
    ("%r = arith.addf %a, %b", np.add),
    ("%r = arith.subf %a, %b", np.subtract),
    ("%r = arith.mulf %a, %b", np.multiply),
    ("%r = arith.maximumf %a, %b", np.maximum),
    ("%r = arith.minimumf %a, %b", np.minimum),
    ("%r = arith.maxnumf %a, %b", np.fmax),
    ("%r = arith.minnumf %a, %b", np.fmin),
    ("%c = arith.constant 4.0; %r = arith.addf %a, %c", lambda a, b: a + F(4)),
    ("%c = arith.constant 0.0; %r = arith.maximumf %a, %c", lambda a, b: np.maximum(a, F(0))),
    ("%0 = arith.mulf %a, %b; %r = arith.addf %0, %b", lambda a, b: a * b + b),
    ("%r = arith.negf %a", lambda a, b: -a),
    ("%r = math.floor %a", lambda a, b: np.floor(a)),
    ("%r = math.ceil %a", lambda a, b: np.ceil(a)),
    ("%r = math.roundeven %a", lambda a, b: np.rint(a)),
    ("%r = math.tanh %a", lambda a, b: np.tanh(a)),
    ("%r = math.erf %a", lambda a, b: erf(a)),
    ("%0 = math.absf %a; %r = math.sqrt %0", lambda a, b: np.sqrt(abs(a))),
    ("%0 = math.absf %a; %1 = arith.negf %0; %r = math.exp %1", lambda a, b: np.exp(-abs(a))),
    (
        "%c = arith.constant 1.0; %0 = arith.negf %a; %1 = math.exp %0; %2 = arith.addf %1, %c; "
        "%r = arith.divf %b, %2",
        lambda a, b: b / (np.exp(-a) + F(1)),
    ),
    (
        "%c = arith.constant 0.5; %0 = math.absf %a; %1 = arith.addf %0, %c; %r = math.log %1",
        lambda a, b: np.log(abs(a) + F(0.5)),
    ),
    (
        "%c = arith.constant 0.5; %0 = math.absf %b; %1 = arith.addf %0, %c; %2 = math.rsqrt %1; "
        "%r = arith.mulf %a, %2",
        lambda a, b: a * (F(1) / np.sqrt(abs(b) + F(0.5))),
    ),
    (
        "%c = arith.constant 0.5; %0 = math.absf %a; %1 = arith.addf %0, %c; %2 = math.tanh %b; "
        "%r = math.powf %1, %2",
        lambda a, b: (abs(a) + F(0.5)) ** np.tanh(b),
    ),
    (
        "%c = arith.constant 0.125; %0 = arith.cmpf ogt, %a, %b; %1 = arith.mulf %a, %c; "
        "%r = arith.select %0, %a, %1",
        lambda a, b: np.where(a > b, a, a * F(0.125)),
    ),
    (
        "%0 = arith.cmpf ule, %a, %b; %1 = arith.cmpf une, %a, %a; %2 = arith.xori %0, %1 : i1; "
        "%r = arith.uitofp %2 : i1 to f32",
        lambda a, b: (~(a > b) ^ np.isnan(a)).astype(F),
    ),
]

INTEGERS = [
    ("%r = arith.addi %a, %b", np.add),
    ("%r = arith.subi %a, %b", np.subtract),
    ("%r = arith.muli %a, %b", np.multiply),
    ("%r = arith.maxsi %a, %b", np.maximum),
    ("%r = arith.minsi %a, %b", np.minimum),
    ("%r = arith.maxui %a, %b", lambda a, b: np.maximum(unsigned(a), unsigned(b))),
    ("%r = arith.minui %a, %b", lambda a, b: np.minimum(unsigned(a), unsigned(b))),
    ("%r = arith.andi %a, %b", np.bitwise_and),
    ("%r = arith.ori %a, %b", np.bitwise_or),
    ("%r = arith.xori %a, %b", np.bitwise_xor),
    ("%c = arith.constant -7; %r = arith.divsi %a, %c", lambda a, b: np.trunc(a / -7)),
    (
        "%c = arith.constant 1; %0 = arith.ori %b, %c; %r = arith.divui %a, %0",
        lambda a, b: unsigned(a) // unsigned(b | 1),
    ),
    (
        "%c = arith.constant 7; %0 = arith.andi %b, %c; %r = arith.shrui %a, %0",
        lambda a, b: unsigned(a) >> unsigned(b & 7),
    ),
    (
        "%0 = arith.cmpi ult, %a, %b; %1 = arith.cmpi sge, %a, %b; %2 = arith.andi %0, %1 : i1; "
        "%r = arith.select %2, %a, %b",
        lambda a, b: np.where((unsigned(a) < unsigned(b)) & (a >= b), a, b),
    ),
    (
        "%c = arith.constant 3 : i64; %0 = arith.extsi %a : i32 to i64; "
        "%1 = arith.extui %b : i32 to i64; %2 = arith.muli %0, %1 : i64; "
        "%3 = arith.shrsi %2, %c : i64; %4 = arith.trunci %3 : i64 to i16; "
        "%r = arith.extsi %4 : i16 to i32",
        lambda a, b: (a.astype(np.int64) * unsigned(b) >> 3).astype(np.int16),
    ),
]

QUANTIZE = (
    "%s = arith.constant 0.0625; %l = arith.constant -128.0; %h = arith.constant 127.0; "
    "%0 = arith.divf %a, %s; %1 = math.roundeven %0; %2 = arith.maxnumf %1, %l; "
    "%3 = arith.minnumf %2, %h; %r = arith.fptosi %3 : f32 to i32",
    lambda a, b: quantize(a),
)
DEQUANTIZE = (
    "%s = arith.constant 0.0009765625 : f32; %0 = arith.sitofp %a : i32 to f32; "
    "%r = arith.mulf %0, %s : f32",
    lambda a, b: a.astype(F) * F(2**-10),
)
# Nibble %b % 2 of the byte %a, with its sign.
UNPACK = (
    "%one = arith.constant 1; %four = arith.constant 4; %top = arith.constant 28; "
    "%0 = arith.andi %b, %one; %1 = arith.muli %0, %four; %2 = arith.subi %top, %1; "
    "%3 = arith.shli %a, %2; %r = arith.shrsi %3, %top",
    lambda a, b: a << (28 - 4 * (b & 1)) >> 28,
)
