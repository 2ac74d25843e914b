// The graph level: operations on whole tensors.
include "Base.td"

def GraphDialect : Dialect {
  let name = "graph";
  let cppNamespace = "::gabbro::graph";
}

class GraphOp<string mnemonic, list<Trait> traits = []> : GabbroOp<GraphDialect, mnemonic, traits>;

def ReadOp : GraphOp<"read"> {
  let summary = "The contents of a kernel argument, given a size for each `?` of its type";
  let arguments = (ins Arg<AnyMemRef, "", [MemRead]>:$buffer, Variadic<I32>:$sizes);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $buffer (` ` `[` $sizes^ `]`)? attr-dict `:` type($buffer) `->` type($result)
  }];
}

def WriteOp : GraphOp<"write"> {
  let summary = "Makes a tensor the contents of a kernel argument";
  let arguments = (ins AnyRankedTensor:$value, Arg<AnyMemRef, "", [MemWrite]>:$buffer,
                       Variadic<I32>:$sizes);
  let assemblyFormat = [{
    $value `,` $buffer (` ` `[` $sizes^ `]`)? attr-dict `:` type($value) `,` type($buffer)
  }];
}

def TransposeOp : GraphOp<"transpose", [Pure]> {
  let summary = "Dimension i of the result is dimension permutation[i] of the source";
  let arguments = (ins AnyRankedTensor:$source, DenseI64ArrayAttr:$permutation);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = "$source $permutation attr-dict `:` type($source) `->` type($result)";
}

def GemmOp : GraphOp<"gemm", [Pure]> {
  let summary = "[G,M,K] x [G,K,N], summed in f32 or i32";
  let description = [{ With `tf32`, f32 inputs may lose all but 10 bits of their fractions. }];
  let arguments = (ins AnyRankedTensor:$a, AnyRankedTensor:$b, UnitAttr:$tf32);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = "$a `,` $b attr-dict `:` type($a) `,` type($b) `->` type($result)";
}

def ConvOp : GraphOp<"conv", [Pure]> {
  let summary = "A convolution or one of its two gradients, summed in f32 or i32";
  let description = [{
    The three tensors are the filter [G,K,C,F...], the input [N,G,C,I...] and the output [N,G,K,O...],
    with one to three spatial dimensions. `computes` names the result, "output", "input" or "filter",
    and the operands are the other two, in that order of the three. The sum runs over every
    (n, g, k, c, o, f) for which i = o * stride + f * dilation - padding lies in the input, of the
    product of the operands' elements.
  }];
  let arguments = (ins AnyStaticShapeTensor:$first, AnyStaticShapeTensor:$second, StrAttr:$computes,
                       DenseI64ArrayAttr:$strides, DenseI64ArrayAttr:$dilations,
                       DenseI64ArrayAttr:$padding);
  let results = (outs AnyStaticShapeTensor:$result);
  let assemblyFormat = [{
    $computes `of` $first `,` $second `strides` $strides `dilations` $dilations `padding` $padding
    attr-dict `:` type($first) `,` type($second) `->` type($result)
  }];
}

def MapOp : GraphOp<"map", [Pure, IsolatedFromAbove]> {
  let summary = "Applies its region to each element of tensors of one shape";
  let arguments = (ins Variadic<AnyRankedTensor>:$inputs);
  let results = (outs AnyRankedTensor:$result);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = "$inputs attr-dict `:` type($inputs) `->` type($result) $body";
}

def YieldOp : GraphOp<"yield", [Pure, Terminator]> {
  let summary = "The element that a map gives";
  let arguments = (ins AnyType:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}
