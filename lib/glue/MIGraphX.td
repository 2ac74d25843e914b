// The graph compiler MIGraphX's dialect, in its own syntax. The ops declare no attributes, so that
// all which they are given are kept and printed in order; passes/import checks those that it reads.
include "Base.td"

def MIGraphXDialect : Dialect {
  let name = "migraphx";
  let cppNamespace = "::gabbro::migraphx";
  let useDefaultTypePrinterParser = 1;
}

def Shaped : TypeDef<MIGraphXDialect, "MIXRShaped"> {
  let mnemonic = "shaped";
  let summary = "lengths, an element type, and a stride in elements for each length";
  let parameters = (ins ArrayRefParameter<"int64_t">:$shape, ArrayRefParameter<"int64_t">:$strides,
                        "::mlir::Type":$elementType);
  let hasCustomAssemblyFormat = 1;
}

class MIGraphXOp<string mnemonic, list<Trait> traits = []>
    : Op<MIGraphXDialect, mnemonic, !listconcat([Pure], traits)> {
  let results = (outs Shaped:$result);
}

class Unary<string mnemonic, string arrow = "`->`"> : MIGraphXOp<mnemonic> {
  let arguments = (ins Shaped:$a);
  let assemblyFormat = "$a attr-dict `:` type($a) " # arrow # " type($result)";
}

class Binary<string mnemonic> : MIGraphXOp<mnemonic> {
  let arguments = (ins Shaped:$a, Shaped:$b);
  let assemblyFormat = "$a `,` $b attr-dict `:` type($a) `,` type($b) `->` type($result)";
}

class Ternary<string mnemonic> : MIGraphXOp<mnemonic> {
  let arguments = (ins Shaped:$a, Shaped:$b, Shaped:$c);
  let assemblyFormat = [{
    $a `,` $b `,` $c attr-dict `:` type($a) `,` type($b) `,` type($c) `->` type($result)
  }];
}

class Quantizing<string mnemonic> : MIGraphXOp<mnemonic> {
  let arguments = (ins Shaped:$a, Shaped:$scale, Optional<Shaped>:$zero);
  let assemblyFormat = [{
    $a `,` $scale (`,` $zero^)? attr-dict `:` type($a) `,` type($scale)
    (`,` custom<Prefixed>(type($zero))^)? `->` type($result)
  }];
}

foreach name = ["reshape", "transpose", "slice", "multibroadcast", "broadcast", "abs", "neg", "relu",
                "ceil", "floor", "erf", "exp", "log", "recip", "sqrt", "rsqrt", "sigmoid", "tanh",
                "unpack", "reduce_sum", "reduce_mean", "reduce_max", "softmax"] in
  def "MIGraphX_Op_" # name : Unary<name>;

foreach name = ["dot", "convolution", "quant_convolution", "backwards_data_convolution", "add",
                "sub", "mul", "div", "pow", "greater", "equal"] in
  def "MIGraphX_Op_" # name : Binary<name>;

foreach name = ["clip", "where"] in
  def "MIGraphX_Op_" # name : Ternary<name>;

foreach name = ["quantizelinear", "dequantizelinear"] in
  def "MIGraphX_Op_" # name : Quantizing<name>;

def MIGraphX_Op_convert : Unary<"convert", "`to`">;

def MIGraphX_Op_literal : MIGraphXOp<"literal"> {
  let arguments = (ins ElementsAttr:$value);
  let assemblyFormat = "`(` $value `)` attr-dict `:` type($result)";
}

def MIGraphX_Op_quant_dot : MIGraphXOp<"quant_dot", [AttrSizedOperandSegments]> {
  let arguments = (ins Shaped:$a, Shaped:$b, Optional<Shaped>:$scale_a, Optional<Shaped>:$scale_b);
  let assemblyFormat = [{
    $a (`scaled` `by` $scale_a^)? `,` $b (`scaled` `by` $scale_b^)? attr-dict `:`
    type($a) (`scaled` `by` custom<Prefixed>(type($scale_a))^)? `,`
    type($b) (`scaled` `by` custom<Prefixed>(type($scale_b))^)? `->` type($result)
  }];
}
