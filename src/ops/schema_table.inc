/* Written by scripts/generate_schemas.py; do not edit. */

static const char names[] =
    "X\0Y\0consumed_inputs\0\0Abs\0input\0output\0Acos\0Acosh\0A\0B\0C\0axis\0"
    "broadcast\0Add\0alpha\0beta\0Affine\0theta\0size\0grid\0align_corners\0AffineGrid\0"
    "And\0data\0reduced\0keepdims\0ArgMax\0select_last_index\0ArgMin\0Asin\0Asinh\0Atan\0"
    "Atanh\0Q\0K\0V\0attn_mask\0past_key\0past_value\0present_key\0present_value\0"
    "qk_matmul_output\0is_causal\0kv_num_heads\0q_num_heads\0qk_matmul_output_mode\0scale\0"
    "softcap\0softmax_precision\0Attention\0nonpad_kv_seqlen\0auto_pad\0kernel_shape\0pads\0"
    "strides\0AveragePool\0count_include_pad\0ceil_mode\0dilations\0mean\0var\0saved_mean\0"
    "saved_var\0epsilon\0is_test\0momentum\0spatial\0BatchNormalization\0input_mean\0"
    "input_var\0running_mean\0running_var\0training_mode\0dtype\0seed\0Bernoulli\0to\0"
    "BitCast\0Z\0direction\0BitShift\0BitwiseAnd\0BitwiseNot\0BitwiseOr\0BitwiseXor\0"
    "output_datatype\0periodic\0BlackmanWindow\0Cast\0saturate\0round_mode\0target_type\0"
    "CastLike\0weight\0bias\0past_state\0present_state\0activation\0CausalConvWithState\0"
    "Ceil\0Celu\0input_data\0shape\0output_data\0axes\0CenterCropPad\0max\0min\0Clip\0"
    "image_shape\0block_shape\0Col2Im\0condition\0Compress\0inputs\0concat_result\0Concat\0"
    "input_sequence\0new_axis\0ConcatFromSequence\0value\0Constant\0sparse_value\0"
    "value_float\0value_floats\0value_int\0value_ints\0value_string\0value_strings\0"
    "ConstantOfShape\0W\0group\0Conv\0x\0w\0x_zero_point\0w_zero_point\0y\0ConvInteger\0"
    "output_padding\0output_shape\0ConvTranspose\0Cos\0Cosh\0border\0Crop\0exclusive\0"
    "reverse\0CumProd\0CumSum\0dft_length\0inverse\0onesided\0DFT\0offset\0mask\0"
    "offset_group\0DeformConv\0blocksize\0DepthToSpace\0mode\0x_scale\0DequantizeLinear\0"
    "block_size\0output_dtype\0Det\0Div\0ratio\0Dropout\0y_scale\0y_zero_point\0"
    "DynamicQuantizeLinear\0Inputs\0Output\0equation\0Einsum\0Elu\0Equal\0Erf\0Exp\0"
    "Expand\0k\0EyeLike\0Flatten\0Floor\0R\0sequence_lens\0initial_h\0Y_h\0"
    "activation_alpha\0activation_beta\0activations\0clip\0hidden_size\0output_sequence\0"
    "GRU\0linear_before_reset\0layout\0indices\0Gather\0GatherElements\0GatherND\0"
    "batch_dims\0approximate\0Gelu\0transA\0transB\0Gemm\0GlobalAveragePool\0p\0"
    "GlobalLpPool\0GlobalMaxPool\0Greater\0GreaterOrEqual\0padding_mode\0GridSample\0"
    "num_groups\0GroupNormalization\0stash_type\0HammingWindow\0HannWindow\0HardSigmoid\0"
    "HardSwish\0Hardmax\0Identity\0cond\0outputs\0else_branch\0then_branch\0If\0"
    "encoded_stream\0image\0pixel_format\0ImageDecoder\0ImageScaler\0InstanceNormalization\0"
    "detect_negative\0detect_positive\0IsInf\0IsNaN\0LRN\0initial_c\0P\0Y_c\0input_forget\0"
    "LSTM\0Scale\0Mean\0InvStdDev\0LayerNormalization\0LeakyRelu\0Less\0LessOrEqual\0"
    "query\0key\0decay\0chunk_size\0update_rule\0LinearAttention\0Log\0LogSoftmax\0M\0"
    "v_initial\0v_final_and_scan_outputs\0body\0Loop\0LpNormalization\0LpPool\0MatMul\0"
    "a_zero_point\0b_zero_point\0MatMulInteger\0data_0\0Max\0MaxPool\0Indices\0"
    "storage_order\0rois\0pooled_shape\0spatial_scale\0MaxRoiPool\0I\0MaxUnpool\0"
    "MeanVarianceNormalization\0num_mel_bins\0sample_rate\0lower_edge_hertz\0upper_edge_hertz\0"
    "MelWeightMatrix\0Min\0Mish\0fmod\0Mod\0Mul\0sample_size\0Multinomial\0Neg\0target\0"
    "loss\0ignore_index\0reduction\0NegativeLogLikelihoodLoss\0boxes\0scores\0"
    "max_output_boxes_per_class\0iou_threshold\0score_threshold\0selected_indices\0"
    "center_point_box\0NonMaxSuppression\0NonZero\0Not\0depth\0values\0OneHot\0type\0"
    "Optional\0OptionalGetElement\0OptionalHasElement\0Or\0slope\0PRelu\0paddings\0Pad\0"
    "constant_value\0ParametricSoftplus\0Pow\0w_scale\0QLinearConv\0a\0a_scale\0b\0"
    "b_scale\0QLinearMatMul\0QuantizeLinear\0precision\0RMSNormalization\0RNN\0RandomNormal\0"
    "RandomNormalLike\0high\0low\0RandomUniform\0RandomUniformLike\0start\0limit\0delta\0"
    "Range\0Reciprocal\0ReduceL1\0noop_with_empty_axes\0ReduceL2\0ReduceLogSum\0"
    "ReduceLogSumExp\0ReduceMax\0ReduceMean\0ReduceMin\0ReduceProd\0ReduceSum\0"
    "ReduceSumSquare\0pattern\0RegexFullMatch\0Relu\0reshaped\0Reshape\0allowzero\0scales\0"
    "Resize\0roi\0sizes\0coordinate_transformation_mode\0cubic_coeff_a\0exclude_outside\0"
    "extrapolation_value\0nearest_mode\0antialias\0keep_aspect_ratio_policy\0batch_axis\0"
    "time_axis\0ReverseSequence\0batch_indices\0output_height\0output_width\0sampling_ratio\0"
    "RoiAlign\0cos_cache\0sin_cache\0position_ids\0interleaved\0num_heads\0"
    "rotary_embedding_dim\0RotaryEmbedding\0Round\0signal\0frame_step\0window\0frame_length\0"
    "STFT\0ScaledTanh\0initial_state_and_scan_inputs\0final_state_and_scan_outputs\0"
    "directions\0num_scan_inputs\0Scan\0scan_input_axes\0scan_input_directions\0"
    "scan_output_axes\0scan_output_directions\0updates\0Scatter\0ScatterElements\0ScatterND\0"
    "gamma\0Selu\0position\0tensor\0SequenceAt\0SequenceConstruct\0SequenceEmpty\0"
    "SequenceErase\0SequenceInsert\0length\0SequenceLength\0additional_inputs\0out_sequence\0"
    "SequenceMap\0Shape\0end\0lambd\0Shrink\0Sigmoid\0Sign\0inv_std_var\0"
    "SimplifiedLayerNormalization\0Sin\0Sinh\0Size\0ends\0starts\0Slice\0steps\0Softmax\0"
    "labels\0weights\0log_prob\0SoftmaxCrossEntropyLoss\0Softplus\0Softsign\0SpaceToDepth\0"
    "split\0outputs...\0Split\0num_outputs\0SplitToSequence\0Sqrt\0squeezed\0Squeeze\0"
    "StringConcat\0case_change_action\0is_case_sensitive\0locale\0stopwords\0"
    "StringNormalizer\0delimiter\0maxsplit\0StringSplit\0Sub\0sum\0Sum\0Swish\0Tan\0Tanh\0"
    "past_cache\0update\0write_indices\0present_cache\0TensorScatter\0max_gram_length\0"
    "max_skip_count\0min_gram_length\0ngram_counts\0ngram_indexes\0pool_int64s\0pool_strings\0"
    "TfIdfVectorizer\0ThresholdedRelu\0tiles\0Tile\0repeats\0Values\0TopK\0largest\0"
    "sorted\0transposed\0perm\0Transpose\0upper\0Trilu\0inverse_indices\0counts\0Unique\0"
    "expanded\0Unsqueeze\0height_scale\0width_scale\0Upsample\0Where\0Xor\0ai.onnx.ml\0"
    "ArrayFeatureExtractor\0threshold\0Binarizer\0cast_to\0map_form\0max_map\0CastMap\0"
    "cats_int64s\0cats_strings\0default_int64\0default_string\0CategoryMapper\0"
    "int64_vocabulary\0string_vocabulary\0DictVectorizer\0inputdimensions\0FeatureVectorizer\0"
    "imputed_value_floats\0imputed_value_int64s\0replaced_value_float\0replaced_value_int64\0"
    "Imputer\0classes_strings\0LabelEncoder\0default_float\0keys_floats\0keys_int64s\0"
    "keys_strings\0values_floats\0values_int64s\0values_strings\0default_tensor\0keys_tensor\0"
    "values_tensor\0classlabels_ints\0classlabels_strings\0coefficients\0intercepts\0"
    "multi_class\0post_transform\0LinearClassifier\0targets\0LinearRegressor\0norm\0"
    "Normalizer\0zeros\0OneHotEncoder\0kernel_params\0kernel_type\0prob_a\0prob_b\0rho\0"
    "support_vectors\0vectors_per_class\0SVMClassifier\0n_supports\0one_class\0SVMRegressor\0"
    "Scaler\0aggregate_function\0leaf_targetids\0leaf_weights\0membership_values\0n_targets\0"
    "nodes_falseleafs\0nodes_falsenodeids\0nodes_featureids\0nodes_hitrates\0"
    "nodes_missing_value_tracks_true\0nodes_modes\0nodes_splits\0nodes_trueleafs\0"
    "nodes_truenodeids\0tree_roots\0TreeEnsemble\0base_values\0class_ids\0class_nodeids\0"
    "class_treeids\0class_weights\0classlabels_int64s\0nodes_nodeids\0nodes_treeids\0"
    "nodes_values\0TreeEnsembleClassifier\0base_values_as_tensor\0class_weights_as_tensor\0"
    "nodes_hitrates_as_tensor\0nodes_values_as_tensor\0target_ids\0target_nodeids\0"
    "target_treeids\0target_weights\0TreeEnsembleRegressor\0target_weights_as_tensor\0ZipMap\0"
    "prob_mod\0score_mod\0ai.onnx.preview\0FlexAttention\0T\0decay_factor\0norm_coefficient\0"
    "ai.onnx.preview.training\0Adagrad\0norm_coefficient_post\0Adam\0Outputs\0xs\0zs\0"
    "Gradient\0Momentum\0result\0ai.plait\0dialect\0mask_index\0past\0attention_bias\0"
    "past_sequence_length\0present\0do_rotary\0mask_filter_value\0past_present_share_buffer\0"
    "qkv_hidden_sizes\0unidirectional\0com.microsoft\0skip\0BiasAdd\0BiasGelu\0"
    "is_inner_broadcast\0BiasSoftmax\0BiasSplitGelu\0metric\0CDist\0W_scale\0W_zero_point\0"
    "R_scale\0R_zero_point\0DynamicQuantizeLSTM\0DynamicQuantizeMatMul\0input_ids\0"
    "segment_ids\0word_embedding\0position_embedding\0segment_embedding\0embedding_sum\0"
    "mask_index_type\0EmbedLayerNormalization\0FastGelu\0activation_params\0FusedConv\0"
    "activation_gamma\0FusedGemm\0transBatchA\0transBatchB\0FusedMatMul\0zero_points\0bits\0"
    "gather_axis\0quantize_axis\0GatherBlockQuantized\0GemmFastGelu\0Grid\0channels_last\0"
    "groups\0GroupNorm\0seqlens_k\0total_sequence_length\0head_sink\0k_scale\0v_scale\0"
    "q_norm_weight\0k_norm_weight\0query_seqlens\0output_qk\0causal\0k_norm_epsilon\0"
    "k_quant_type\0kv_cache_bit_width\0local_window_size\0q_norm_epsilon\0qk_norm_epsilon\0"
    "qk_output\0rotary_interleaved\0sliding_window_cache\0smooth_softmax\0v_quant_type\0"
    "GroupQueryAttention\0absmax\0N\0quant_type\0MatMulBnb4\0MatMulIntegerToFloat\0g_idx\0"
    "accuracy_level\0weight_prepacked\0MatMulNBits\0key_padding_mask\0cache_indirection\0qk\0"
    "MultiHeadAttention\0NhwcConv\0NhwcMaxPool\0input_scale\0weight_scale\0input_zero_point\0"
    "weight_zero_point\0QAttention\0word_embedding_quant\0position_embedding_quant\0"
    "gamma_quant\0beta_quant\0word_embedding_scale\0position_embedding_scale\0"
    "segment_embedding_scale\0gamma_scale\0beta_scale\0word_embedding_zero_point\0"
    "position_embedding_zero_point\0segment_embedding_zero_point\0gamma_zero_point\0"
    "beta_zero_point\0layernorm_out\0mask_index_out\0QEmbedLayerNormalization\0QGemm\0"
    "A_scale\0A_zero_point\0B_scale\0B_zero_point\0C_scale\0C_zero_point\0QLinearAdd\0"
    "QLinearAveragePool\0Y_scale\0Y_zero_point\0QLinearConcat\0QLinearGlobalAveragePool\0"
    "X_scale\0X_zero_point\0QLinearLeakyRelu\0QLinearMul\0QLinearSigmoid\0opset\0"
    "QLinearSoftmax\0z_scale\0z_zero_point\0QLinearWhere\0QuickGelu\0is_packed_batching\0S\0"
    "SkipGroupNorm\0input_skip_bias_sum\0SkipLayerNormalization\0"
    "SkipSimplifiedLayerNormalization\0mark\0mincharnum\0pad_value\0separators\0tokenexp\0"
    "Tokenizer\0TransposeMatMul\0";

static const known_domain domains[] = {
    {20,27}, {5061,5}, {6482,1}, {6544,1}, {6643,1}, {6806,1}
};

static const type_set type_sets[] = {
    {0xc02,0,0,0,0,0}, {0x3cfe,0,0,0,0,0}, {0x13cfe,0,0,0,0,0}, {0x10c02,0,0,0,0,0},
    {0x3cc2,0,0,0,0,0}, {0x13cc2,0,0,0,0,0}, {0x80,0,0,0,0,0}, {0x200,0,0,0,0,0},
    {0x13efe,0,0,0,0,0}, {0x7fffefe,0,0,0,0,0}, {0x3014,0,0,0,0,0}, {0x30fc,0,0,0,0,0},
    {0xc0,0,0,0,0,0}, {0x3efe,0,0,0,0,0}, {0x3ffe,0,0,0,0,0}, {0x13ffe,0,0,0,0,0},
    {0x1f3ffe,0,0,0,0,0}, {0x7f3ffe,0,0,0,0,0}, {0xff3ffe,0,0,0,0,0}, {0x1ff3ffe,0,0,0,0,0},
    {0x7ff3ffe,0,0,0,0,0}, {0x10402,0,0,0,0,0}, {0x2,0,0,0,0,0}, {0x1fffe,0,0,0,0,0},
    {0xfffe,0,0,0,0,0}, {0,0xfffe,0,0,0,0}, {0x1ffffe,0,0,0,0,0}, {0x7ffffe,0,0,0,0,0},
    {0xfffffe,0,0,0,0,0}, {0x1fffffe,0,0,0,0,0}, {0x7fffffe,0,0,0,0,0}, {0x1f3efe,0,0,0,0,0},
    {0x7f3efe,0,0,0,0,0}, {0xff3efe,0,0,0,0,0}, {0x1ff3efe,0,0,0,0,0}, {0x7ff3efe,0,0,0,0,0},
    {0xc,0,0,0,0,0}, {0x40,0,0,0,0,0}, {0x38c2,0,0,0,0,0}, {0x4c,0,0,0,0,0}, {0x1e004c,0,0,0,0,0},
    {0x7e007c,0,0,0,0,0}, {0xfe007c,0,0,0,0,0}, {0x1010402,0,0,0,0,0}, {0x6fe007c,0,0,0,0,0},
    {0x1f0c02,0,0,0,0,0}, {0x4,0,0,0,0,0}, {0x2c0,0,0,0,0,0}, {0x1fffe,0xfffe,0,0,0,0},
    {0x1fffe,0xfffe,0xfffe,0xfffe,0,0}, {0x1ffffe,0xfffe,0xfffe,0xfffe,0,0},
    {0x7ffffe,0xfffe,0xfffe,0xfffe,0,0}, {0xfffffe,0xfffe,0xfffe,0xfffe,0,0},
    {0x1fffffe,0xfffe,0xfffe,0xfffe,0,0}, {0x7fffffe,0xfffe,0xfffe,0xfffe,0,0},
    {0xfffe,0xfffe,0,0,0,0}, {0x1fffe,0x1fffe,0x1fffe,0x1fffe,0,0},
    {0x1ffffe,0x1ffffe,0x1ffffe,0x1fffe,0,0}, {0x7ffffe,0x7ffffe,0x7ffffe,0x1fffe,0,0},
    {0xfffffe,0xfffffe,0xfffffe,0x1fffe,0,0}, {0x1fffffe,0x1fffffe,0x1fffffe,0x1fffe,0,0},
    {0x7fffffe,0x7fffffe,0x7fffffe,0x1fffe,0,0}, {0x802,0,0,0,0,0}, {0x10002,0,0,0,0,0},
    {0xc0e,0,0,0,0,0}, {0x10c0e,0,0,0,0,0}, {0xcea,0,0,0,0,0}, {0x10cea,0,0,0,0,0},
    {0,0,0xfffe,0xfffe,0,0}, {0xfffe,0xfffe,0xfffe,0xfffe,0,0}, {0xcc2,0,0,0,0,0},
    {0x10cc2,0,0,0,0,0}, {0x1e000c,0,0,0,0,0}, {0x42,0,0,0,0,0}, {0x10442,0,0,0,0,0},
    {0x7e003c,0,0,0,0,0}, {0xfe003c,0,0,0,0,0}, {0x1010442,0,0,0,0,0}, {0x6fe003c,0,0,0,0,0},
    {0x8e2,0,0,0,0,0}, {0x10ce2,0,0,0,0,0}, {0x3cce,0,0,0,0,0}, {0x13cce,0,0,0,0,0},
    {0x13ece,0,0,0,0,0}, {0x100,0,0,0,0,0}, {0,0x1fffe,0,0,0,0}, {0x1c0,0,0,0,0,0},
    {0xec2,0,0,0,0,0}, {0x9c2,0,0,0,0,0}, {0x8c2,0,0,0,0,0}, {0,0,0,0,0x102,0}, {0x182,0,0,0,0,0},
    {0x180,0,0,0,0,0}, {0,0,0,0,0x982,0}, {0x982,0,0,0,0,0}, {0x9e2,0,0,0,0,0}, {0,0,0,0,0,0x2},
    {0x7ff3cfe,0,0,0,0,0}, {0x402,0,0,0,0,0}, {0x60007c,0,0,0,0,0}, {0xfe0004,0,0,0,0,0},
    {0x3040e,0,0,0,0,0}, {0x10406,0,0,0,0,0}, {0xe,0,0,0,0,0}, {0x60003c,0,0,0,0,0}
};

static const parameter parameters[] = {
    {0,0,1,REQUIRED}, {2,0,1,REQUIRED}, {0,1,1,REQUIRED}, {2,1,1,REQUIRED}, {0,2,1,REQUIRED},
    {2,2,1,REQUIRED}, {25,0,1,REQUIRED}, {31,0,1,REQUIRED}, {25,3,1,REQUIRED}, {31,3,1,REQUIRED},
    {49,0,1,REQUIRED}, {51,0,1,REQUIRED}, {53,0,1,REQUIRED}, {49,4,1,REQUIRED}, {51,4,1,REQUIRED},
    {53,4,1,REQUIRED}, {49,5,1,REQUIRED}, {51,5,1,REQUIRED}, {53,5,1,REQUIRED}, {49,2,1,REQUIRED},
    {51,2,1,REQUIRED}, {53,2,1,REQUIRED}, {92,3,1,REQUIRED}, {98,6,2,REQUIRED}, {103,3,1,REQUIRED},
    {49,7,1,REQUIRED}, {51,7,1,REQUIRED}, {53,7,2,REQUIRED}, {137,1,1,REQUIRED}, {142,6,0,REQUIRED},
    {137,2,1,REQUIRED}, {213,3,1,REQUIRED}, {215,3,1,REQUIRED}, {217,3,2,REQUIRED},
    {219,8,3,OPTIONAL}, {229,3,1,OPTIONAL}, {238,3,2,OPTIONAL}, {2,3,1,REQUIRED},
    {249,3,1,OPTIONAL}, {261,3,2,OPTIONAL}, {275,3,1,OPTIONAL}, {213,3,1,REQUIRED},
    {215,3,1,REQUIRED}, {217,3,2,REQUIRED}, {219,8,3,OPTIONAL}, {229,3,1,OPTIONAL},
    {238,3,2,OPTIONAL}, {391,6,0,OPTIONAL}, {0,3,1,REQUIRED}, {2,3,1,REQUIRED}, {0,0,1,REQUIRED},
    {349,0,1,REQUIRED}, {51,0,1,REQUIRED}, {493,0,1,REQUIRED}, {498,0,1,REQUIRED}, {2,0,1,REQUIRED},
    {493,0,1,OPTIONAL}, {498,0,1,OPTIONAL}, {502,0,1,OPTIONAL}, {513,0,1,OPTIONAL},
    {0,3,1,REQUIRED}, {349,3,1,REQUIRED}, {51,3,1,REQUIRED}, {575,3,2,REQUIRED}, {586,3,2,REQUIRED},
    {2,3,1,REQUIRED}, {596,3,2,OPTIONAL}, {609,3,2,OPTIONAL}, {0,3,1,REQUIRED}, {349,3,2,REQUIRED},
    {51,3,2,REQUIRED}, {575,3,3,REQUIRED}, {586,3,3,REQUIRED}, {2,3,1,REQUIRED}, {596,3,3,OPTIONAL},
    {609,3,3,OPTIONAL}, {31,8,2,REQUIRED}, {25,9,1,REQUIRED}, {31,9,2,REQUIRED}, {0,10,1,REQUIRED},
    {2,10,1,REQUIRED}, {667,10,1,REQUIRED}, {49,11,1,REQUIRED}, {51,11,1,REQUIRED},
    {53,11,1,REQUIRED}, {0,11,1,REQUIRED}, {2,11,1,REQUIRED}, {98,12,1,REQUIRED}, {31,2,2,REQUIRED},
    {25,13,1,REQUIRED}, {31,13,2,REQUIRED}, {25,14,1,REQUIRED}, {31,14,2,REQUIRED},
    {25,15,1,REQUIRED}, {31,15,2,REQUIRED}, {25,16,1,REQUIRED}, {31,16,2,REQUIRED},
    {25,17,1,REQUIRED}, {31,17,2,REQUIRED}, {25,18,1,REQUIRED}, {31,18,2,REQUIRED},
    {25,19,1,REQUIRED}, {31,19,2,REQUIRED}, {25,20,1,REQUIRED}, {31,20,2,REQUIRED},
    {25,15,1,REQUIRED}, {796,15,2,REQUIRED}, {25,16,1,REQUIRED}, {796,16,2,REQUIRED},
    {25,17,1,REQUIRED}, {796,17,2,REQUIRED}, {25,18,1,REQUIRED}, {796,18,2,REQUIRED},
    {25,19,1,REQUIRED}, {796,19,2,REQUIRED}, {25,20,1,REQUIRED}, {796,20,2,REQUIRED},
    {25,21,1,REQUIRED}, {817,21,1,REQUIRED}, {824,21,1,OPTIONAL}, {829,21,1,OPTIONAL},
    {31,21,1,REQUIRED}, {840,21,1,REQUIRED}, {0,22,1,REQUIRED}, {2,22,1,REQUIRED},
    {895,23,1,REQUIRED}, {906,12,2,REQUIRED}, {912,23,1,REQUIRED}, {25,0,1,REQUIRED},
    {947,0,1,OPTIONAL}, {943,0,1,OPTIONAL}, {25,1,1,REQUIRED}, {947,1,1,OPTIONAL},
    {943,1,1,OPTIONAL}, {31,1,1,REQUIRED}, {25,2,1,REQUIRED}, {947,2,1,OPTIONAL},
    {943,2,1,OPTIONAL}, {31,2,1,REQUIRED}, {25,23,1,REQUIRED}, {956,6,0,REQUIRED},
    {968,6,0,REQUIRED}, {31,23,1,REQUIRED}, {25,24,1,REQUIRED}, {987,7,2,REQUIRED},
    {31,24,1,REQUIRED}, {1006,0,1,VARIADIC}, {1013,0,1,REQUIRED}, {1006,24,1,VARIADIC},
    {1013,24,1,REQUIRED}, {1006,23,1,VARIADIC}, {1013,23,1,REQUIRED}, {1034,25,1,REQUIRED},
    {1013,24,2,REQUIRED}, {31,26,1,REQUIRED}, {31,27,1,REQUIRED}, {31,28,1,REQUIRED},
    {31,29,1,REQUIRED}, {31,30,1,REQUIRED}, {25,6,1,REQUIRED}, {31,31,2,REQUIRED},
    {31,32,2,REQUIRED}, {31,33,2,REQUIRED}, {31,34,2,REQUIRED}, {31,35,2,REQUIRED},
    {0,0,1,REQUIRED}, {1194,0,1,REQUIRED}, {51,0,1,OPTIONAL}, {0,3,1,REQUIRED}, {1194,3,1,REQUIRED},
    {51,3,1,OPTIONAL}, {1207,36,1,REQUIRED}, {1209,36,2,REQUIRED}, {1211,36,1,OPTIONAL},
    {1224,36,2,OPTIONAL}, {1237,37,3,REQUIRED}, {1207,5,1,REQUIRED}, {55,12,2,REQUIRED},
    {1237,5,1,REQUIRED}, {1207,38,1,REQUIRED}, {55,12,2,REQUIRED}, {1237,38,1,REQUIRED},
    {25,3,1,REQUIRED}, {1347,12,2,OPTIONAL}, {25,3,1,REQUIRED}, {1347,12,2,OPTIONAL},
    {55,6,0,OPTIONAL}, {0,0,1,REQUIRED}, {1194,0,1,REQUIRED}, {1379,0,1,REQUIRED},
    {51,0,1,OPTIONAL}, {1386,0,1,OPTIONAL}, {0,3,1,REQUIRED}, {1194,3,1,REQUIRED},
    {1379,3,1,REQUIRED}, {51,3,1,OPTIONAL}, {1386,3,1,OPTIONAL}, {25,24,1,REQUIRED},
    {25,23,1,REQUIRED}, {1207,39,1,REQUIRED}, {1443,22,0,REQUIRED}, {1211,39,1,OPTIONAL},
    {1237,22,0,REQUIRED}, {1207,40,1,REQUIRED}, {1443,21,2,REQUIRED}, {1211,40,1,OPTIONAL},
    {1237,21,2,REQUIRED}, {1207,41,1,REQUIRED}, {1443,21,2,REQUIRED}, {1211,41,1,OPTIONAL},
    {1207,42,1,REQUIRED}, {1443,21,2,REQUIRED}, {1211,42,1,OPTIONAL}, {1237,21,3,REQUIRED},
    {1207,42,1,REQUIRED}, {1443,43,2,REQUIRED}, {1211,42,1,OPTIONAL}, {1207,44,1,REQUIRED},
    {1443,43,2,REQUIRED}, {1211,44,1,OPTIONAL}, {137,0,1,REQUIRED}, {31,0,1,REQUIRED},
    {1386,0,1,OPTIONAL}, {31,0,1,REQUIRED}, {1386,7,2,OPTIONAL}, {137,0,1,REQUIRED},
    {1500,0,2,OPTIONAL}, {621,7,3,OPTIONAL}, {31,0,1,REQUIRED}, {1386,7,3,OPTIONAL},
    {137,3,1,REQUIRED}, {1500,0,2,OPTIONAL}, {621,7,3,OPTIONAL}, {31,3,1,REQUIRED},
    {1386,7,3,OPTIONAL}, {137,45,1,REQUIRED}, {1500,45,2,OPTIONAL}, {621,7,3,OPTIONAL},
    {31,45,1,REQUIRED}, {1386,7,3,OPTIONAL}, {1207,22,1,REQUIRED}, {1237,46,2,REQUIRED},
    {1514,22,0,REQUIRED}, {1522,46,2,REQUIRED}, {1557,1,1,VARIADIC}, {1564,1,1,REQUIRED},
    {49,47,1,REQUIRED}, {51,47,1,REQUIRED}, {49,13,1,REQUIRED}, {51,13,1,REQUIRED},
    {49,8,1,REQUIRED}, {51,8,1,REQUIRED}, {49,15,1,REQUIRED}, {51,15,1,REQUIRED}, {25,1,1,REQUIRED},
    {25,24,1,REQUIRED}, {906,6,0,REQUIRED}, {25,23,1,REQUIRED}, {906,6,0,REQUIRED},
    {25,8,1,REQUIRED}, {25,27,1,REQUIRED}, {25,28,1,REQUIRED}, {25,29,1,REQUIRED},
    {25,30,1,REQUIRED}, {0,0,1,REQUIRED}, {1194,0,1,REQUIRED}, {1636,0,1,REQUIRED},
    {51,0,1,OPTIONAL}, {1638,37,2,OPTIONAL}, {1652,0,1,OPTIONAL}, {2,0,1,OPTIONAL},
    {1662,0,1,REQUIRED}, {2,0,1,OPTIONAL}, {1662,0,1,OPTIONAL}, {0,3,1,REQUIRED},
    {1194,3,1,REQUIRED}, {1636,3,1,REQUIRED}, {51,3,1,OPTIONAL}, {1638,37,2,OPTIONAL},
    {1652,3,1,OPTIONAL}, {2,3,1,OPTIONAL}, {1662,3,1,OPTIONAL}, {137,24,1,REQUIRED},
    {1775,12,2,REQUIRED}, {137,23,1,REQUIRED}, {1775,12,2,REQUIRED}, {137,24,1,REQUIRED},
    {1775,6,0,REQUIRED}, {137,23,1,REQUIRED}, {1775,6,0,REQUIRED}, {49,0,1,REQUIRED},
    {51,0,1,REQUIRED}, {53,0,1,REQUIRED}, {49,4,1,REQUIRED}, {51,4,1,REQUIRED}, {53,4,1,REQUIRED},
    {2,4,1,REQUIRED}, {49,4,1,REQUIRED}, {51,4,1,REQUIRED}, {53,4,1,OPTIONAL}, {49,5,1,REQUIRED},
    {51,5,1,REQUIRED}, {53,5,1,OPTIONAL}, {2,5,1,REQUIRED}, {49,1,1,REQUIRED}, {51,1,1,REQUIRED},
    {0,24,1,REQUIRED}, {103,0,2,REQUIRED}, {2,24,1,REQUIRED}, {0,23,1,REQUIRED}, {103,3,2,REQUIRED},
    {2,23,1,REQUIRED}, {0,3,1,REQUIRED}, {349,3,1,REQUIRED}, {824,3,1,REQUIRED}, {25,48,1,REQUIRED},
    {31,48,1,REQUIRED}, {25,49,1,REQUIRED}, {31,49,1,REQUIRED}, {25,50,1,REQUIRED},
    {31,50,1,REQUIRED}, {25,51,1,REQUIRED}, {31,51,1,REQUIRED}, {25,52,1,REQUIRED},
    {31,52,1,REQUIRED}, {25,53,1,REQUIRED}, {31,53,1,REQUIRED}, {25,54,1,REQUIRED},
    {31,54,1,REQUIRED}, {2060,7,1,REQUIRED}, {2065,24,0,VARIADIC}, {2065,55,0,VARIADIC},
    {2065,56,0,VARIADIC}, {2065,57,0,VARIADIC}, {2065,58,0,VARIADIC}, {2065,59,0,VARIADIC},
    {2065,60,0,VARIADIC}, {2065,61,0,VARIADIC}, {2100,46,1,REQUIRED}, {2115,46,2,REQUIRED},
    {25,0,1,REQUIRED}, {349,0,1,REQUIRED}, {51,0,1,REQUIRED}, {25,3,1,REQUIRED}, {349,3,1,REQUIRED},
    {51,3,1,REQUIRED}, {0,62,1,REQUIRED}, {2,7,2,REQUIRED}, {0,45,1,REQUIRED}, {0,0,1,REQUIRED},
    {1194,0,1,REQUIRED}, {1636,0,1,REQUIRED}, {51,0,1,OPTIONAL}, {1638,37,2,OPTIONAL},
    {1652,0,1,OPTIONAL}, {2229,0,1,OPTIONAL}, {2239,0,1,OPTIONAL}, {2,0,1,OPTIONAL},
    {1662,0,1,OPTIONAL}, {2241,0,1,OPTIONAL}, {0,3,1,REQUIRED}, {1194,3,1,REQUIRED},
    {1636,3,1,REQUIRED}, {51,3,1,OPTIONAL}, {1638,37,2,OPTIONAL}, {1652,3,1,OPTIONAL},
    {2229,3,1,OPTIONAL}, {2239,3,1,OPTIONAL}, {2,3,1,OPTIONAL}, {1662,3,1,OPTIONAL},
    {2241,3,1,OPTIONAL}, {0,3,1,REQUIRED}, {2263,3,2,REQUIRED}, {51,3,2,OPTIONAL}, {2,3,2,REQUIRED},
    {2269,62,3,OPTIONAL}, {2274,62,3,OPTIONAL}, {0,3,1,REQUIRED}, {2263,3,1,REQUIRED},
    {51,3,1,OPTIONAL}, {2,3,1,REQUIRED}, {2269,63,2,OPTIONAL}, {2274,63,2,OPTIONAL},
    {2330,21,1,REQUIRED}, {2336,21,1,REQUIRED}, {1077,21,1,REQUIRED}, {829,21,2,OPTIONAL},
    {2340,21,1,OPTIONAL}, {80,21,1,OPTIONAL}, {31,21,1,REQUIRED}, {840,21,2,REQUIRED},
    {2400,6,1,OPTIONAL}, {2060,7,2,OPTIONAL}, {2402,24,0,VARIADIC}, {2412,24,0,VARIADIC},
    {2400,6,1,OPTIONAL}, {2060,7,2,OPTIONAL}, {2402,55,0,VARIADIC}, {2412,55,0,VARIADIC},
    {2400,6,1,OPTIONAL}, {2060,7,2,OPTIONAL}, {2402,56,0,VARIADIC}, {2412,56,0,VARIADIC},
    {2400,6,1,OPTIONAL}, {2060,7,2,OPTIONAL}, {2402,57,0,VARIADIC}, {2412,57,0,VARIADIC},
    {2400,6,1,OPTIONAL}, {2060,7,2,OPTIONAL}, {2402,58,0,VARIADIC}, {2412,58,0,VARIADIC},
    {2400,6,1,OPTIONAL}, {2060,7,2,OPTIONAL}, {2402,59,0,VARIADIC}, {2412,59,0,VARIADIC},
    {2400,6,1,OPTIONAL}, {2060,7,2,OPTIONAL}, {2402,60,0,VARIADIC}, {2412,60,0,VARIADIC},
    {2400,6,1,OPTIONAL}, {2060,7,2,OPTIONAL}, {2402,61,0,VARIADIC}, {2412,61,0,VARIADIC},
    {49,36,1,REQUIRED}, {51,36,2,REQUIRED}, {2477,36,1,OPTIONAL}, {2490,36,2,OPTIONAL},
    {2,37,3,REQUIRED}, {2517,0,1,VARIADIC}, {943,0,1,REQUIRED}, {2517,1,1,VARIADIC},
    {943,1,1,REQUIRED}, {2517,2,1,VARIADIC}, {943,2,1,REQUIRED}, {2,0,1,REQUIRED},
    {2536,6,2,OPTIONAL}, {0,64,1,REQUIRED}, {2,64,1,REQUIRED}, {2536,6,2,OPTIONAL},
    {0,65,1,REQUIRED}, {2,65,1,REQUIRED}, {2536,6,2,OPTIONAL}, {0,0,1,REQUIRED},
    {2558,0,1,REQUIRED}, {0,3,1,REQUIRED}, {2558,3,1,REQUIRED}, {0,0,1,REQUIRED},
    {2601,6,2,REQUIRED}, {1266,6,2,OPTIONAL}, {0,3,1,REQUIRED}, {2601,6,2,REQUIRED},
    {1266,6,2,OPTIONAL}, {493,0,1,REQUIRED}, {2517,3,1,VARIADIC}, {493,3,1,REQUIRED},
    {2639,12,1,REQUIRED}, {1347,12,1,REQUIRED}, {2652,12,1,REQUIRED}, {2664,3,2,REQUIRED},
    {2681,3,2,REQUIRED}, {31,2,3,REQUIRED}, {947,0,1,REQUIRED}, {947,1,1,REQUIRED},
    {947,2,1,REQUIRED}, {53,1,1,REQUIRED}, {31,12,2,REQUIRED}, {0,66,1,REQUIRED}, {2,66,1,REQUIRED},
    {0,67,1,REQUIRED}, {2,67,1,REQUIRED}, {25,0,1,REQUIRED}, {2764,12,2,REQUIRED},
    {817,0,1,OPTIONAL}, {2771,0,1,REQUIRED}, {25,3,1,REQUIRED}, {2764,12,2,REQUIRED},
    {817,3,1,OPTIONAL}, {2771,3,1,REQUIRED}, {2825,22,0,REQUIRED}, {2831,22,0,REQUIRED},
    {2838,6,0,OPTIONAL}, {2865,22,0,OPTIONAL}, {2879,22,0,OPTIONAL}, {2895,6,0,REQUIRED},
    {0,24,1,REQUIRED}, {2,6,0,REQUIRED}, {0,23,1,REQUIRED}, {0,7,1,REQUIRED}, {2,7,1,REQUIRED},
    {1775,1,1,REQUIRED}, {2959,1,2,REQUIRED}, {2965,24,3,REQUIRED}, {31,24,3,REQUIRED},
    {25,55,1,OPTIONAL}, {31,68,2,REQUIRED}, {25,68,1,REQUIRED}, {31,55,2,REQUIRED},
    {25,69,1,REQUIRED}, {31,7,2,REQUIRED}, {25,69,1,OPTIONAL}, {0,0,1,REQUIRED},
    {3034,0,1,REQUIRED}, {0,4,1,REQUIRED}, {3034,4,1,REQUIRED}, {0,5,1,REQUIRED},
    {3034,5,1,REQUIRED}, {137,1,1,REQUIRED}, {430,6,0,REQUIRED}, {3059,1,1,OPTIONAL},
    {137,23,1,REQUIRED}, {430,6,0,REQUIRED}, {3059,23,1,OPTIONAL}, {137,23,1,REQUIRED},
    {430,6,0,REQUIRED}, {3059,23,1,OPTIONAL}, {924,12,2,OPTIONAL}, {137,27,1,REQUIRED},
    {430,6,0,REQUIRED}, {3059,27,1,OPTIONAL}, {924,12,2,OPTIONAL}, {137,28,1,REQUIRED},
    {430,6,0,REQUIRED}, {3059,28,1,OPTIONAL}, {924,12,2,OPTIONAL}, {137,29,1,REQUIRED},
    {430,6,0,REQUIRED}, {3059,29,1,OPTIONAL}, {924,12,2,OPTIONAL}, {137,30,1,REQUIRED},
    {430,6,0,REQUIRED}, {3059,30,1,OPTIONAL}, {924,12,2,OPTIONAL}, {0,0,1,REQUIRED},
    {2,0,1,REQUIRED}, {667,0,1,REQUIRED}, {0,70,1,REQUIRED}, {2,1,2,REQUIRED}, {667,70,1,REQUIRED},
    {0,71,1,REQUIRED}, {2,1,2,REQUIRED}, {667,71,1,REQUIRED}, {0,71,1,REQUIRED}, {2,2,2,REQUIRED},
    {1207,36,1,REQUIRED}, {1443,22,0,REQUIRED}, {1211,36,1,REQUIRED}, {1209,36,2,REQUIRED},
    {3097,22,0,REQUIRED}, {1224,36,2,REQUIRED}, {1514,22,0,REQUIRED}, {1522,36,3,REQUIRED},
    {51,37,4,OPTIONAL}, {1237,36,3,REQUIRED}, {3117,36,1,REQUIRED}, {3119,22,0,REQUIRED},
    {2477,36,1,REQUIRED}, {3127,36,2,REQUIRED}, {3129,22,0,REQUIRED}, {2490,36,2,REQUIRED},
    {1514,22,0,REQUIRED}, {1522,36,3,REQUIRED}, {3117,72,1,REQUIRED}, {3119,21,2,REQUIRED},
    {2477,72,1,REQUIRED}, {3127,72,3,REQUIRED}, {3129,21,2,REQUIRED}, {2490,72,3,REQUIRED},
    {1514,21,2,REQUIRED}, {1522,72,4,REQUIRED}, {1237,72,4,REQUIRED}, {1207,73,1,REQUIRED},
    {1514,22,0,REQUIRED}, {1522,36,2,OPTIONAL}, {1237,36,2,REQUIRED}, {1207,74,1,REQUIRED},
    {1514,74,1,REQUIRED}, {1522,72,2,OPTIONAL}, {1237,72,2,REQUIRED}, {1207,74,1,REQUIRED},
    {1514,74,1,REQUIRED}, {1522,75,2,OPTIONAL}, {1237,75,2,REQUIRED}, {1207,74,1,REQUIRED},
    {1514,74,2,REQUIRED}, {1522,76,3,OPTIONAL}, {1237,76,3,REQUIRED}, {1207,74,1,REQUIRED},
    {1514,77,2,REQUIRED}, {1522,76,3,OPTIONAL}, {1207,74,1,REQUIRED}, {1514,77,2,REQUIRED},
    {1522,78,3,OPTIONAL}, {1237,78,3,REQUIRED}, {0,3,1,REQUIRED}, {349,3,2,REQUIRED},
    {2,3,2,REQUIRED}, {31,0,2,REQUIRED}, {31,3,2,REQUIRED}, {3268,79,1,REQUIRED},
    {3274,79,1,REQUIRED}, {3280,79,1,REQUIRED}, {31,79,1,REQUIRED}, {3268,80,1,REQUIRED},
    {3274,80,1,REQUIRED}, {3280,80,1,REQUIRED}, {31,80,1,REQUIRED}, {137,4,1,REQUIRED},
    {142,4,1,REQUIRED}, {137,5,1,REQUIRED}, {142,5,1,REQUIRED}, {137,5,1,REQUIRED},
    {924,6,0,OPTIONAL}, {137,81,1,REQUIRED}, {142,81,1,REQUIRED}, {137,82,1,REQUIRED},
    {142,82,1,REQUIRED}, {137,82,1,REQUIRED}, {924,6,0,OPTIONAL}, {137,83,1,REQUIRED},
    {924,6,0,OPTIONAL}, {142,83,1,REQUIRED}, {0,84,1,REQUIRED}, {3467,0,1,REQUIRED},
    {137,24,1,REQUIRED}, {906,6,0,REQUIRED}, {3467,24,1,REQUIRED}, {137,23,1,REQUIRED},
    {906,6,0,REQUIRED}, {3467,23,1,REQUIRED}, {137,26,1,REQUIRED}, {906,6,0,REQUIRED},
    {3467,26,1,REQUIRED}, {137,27,1,REQUIRED}, {906,6,0,REQUIRED}, {3467,27,1,REQUIRED},
    {137,28,1,REQUIRED}, {906,6,0,REQUIRED}, {3467,28,1,REQUIRED}, {137,29,1,REQUIRED},
    {906,6,0,REQUIRED}, {3467,29,1,REQUIRED}, {137,30,1,REQUIRED}, {906,6,0,REQUIRED},
    {3467,30,1,REQUIRED}, {0,24,1,REQUIRED}, {3494,22,0,REQUIRED}, {0,24,1,REQUIRED},
    {3508,0,2,REQUIRED}, {3494,22,0,REQUIRED}, {3512,6,0,OPTIONAL}, {0,23,1,REQUIRED},
    {3508,0,2,OPTIONAL}, {3494,22,0,OPTIONAL}, {3512,6,0,OPTIONAL}, {25,24,1,REQUIRED},
    {1638,6,0,REQUIRED}, {0,0,1,REQUIRED}, {2558,0,1,REQUIRED}, {3684,6,2,REQUIRED},
    {0,3,1,REQUIRED}, {2558,3,1,REQUIRED}, {3684,6,2,REQUIRED}, {0,21,1,REQUIRED},
    {3749,21,1,REQUIRED}, {3759,21,1,REQUIRED}, {3769,6,2,OPTIONAL}, {2,21,1,REQUIRED},
    {3847,3,1,REQUIRED}, {3854,12,2,REQUIRED}, {3865,3,1,OPTIONAL}, {3872,12,2,OPTIONAL},
    {1638,6,1,OPTIONAL}, {3901,24,0,VARIADIC}, {3931,24,0,VARIADIC}, {3901,24,0,VARIADIC},
    {3901,23,0,VARIADIC}, {3931,23,0,VARIADIC}, {3901,26,0,VARIADIC}, {3931,26,0,VARIADIC},
    {3901,27,0,VARIADIC}, {3931,27,0,VARIADIC}, {3901,28,0,VARIADIC}, {3931,28,0,VARIADIC},
    {3901,29,0,VARIADIC}, {3931,29,0,VARIADIC}, {3901,30,0,VARIADIC}, {3931,30,0,VARIADIC},
    {137,24,1,REQUIRED}, {1775,12,2,REQUIRED}, {4070,24,1,REQUIRED}, {137,23,1,REQUIRED},
    {1775,12,2,REQUIRED}, {4070,23,1,REQUIRED}, {137,24,1,REQUIRED}, {1775,6,0,REQUIRED},
    {4070,24,1,REQUIRED}, {137,23,1,REQUIRED}, {1775,6,0,REQUIRED}, {4070,23,1,REQUIRED},
    {1034,25,1,REQUIRED}, {4123,12,2,REQUIRED}, {4132,24,3,REQUIRED}, {1728,25,2,REQUIRED},
    {31,25,1,REQUIRED}, {1034,25,1,REQUIRED}, {4123,12,2,OPTIONAL}, {1728,25,1,REQUIRED},
    {1034,25,1,REQUIRED}, {4132,24,2,REQUIRED}, {4123,12,3,OPTIONAL}, {4211,6,2,REQUIRED},
    {1034,25,1,REQUIRED}, {4233,55,0,VARIADIC}, {4251,25,0,VARIADIC}, {137,24,1,REQUIRED},
    {906,6,2,REQUIRED}, {137,23,1,REQUIRED}, {137,26,1,REQUIRED}, {137,27,1,REQUIRED},
    {137,28,1,REQUIRED}, {137,29,1,REQUIRED}, {137,30,1,REQUIRED}, {25,2,1,REQUIRED},
    {2,3,2,REQUIRED}, {4312,62,3,OPTIONAL}, {98,6,2,REQUIRED}, {137,24,1,REQUIRED},
    {4372,12,2,REQUIRED}, {4367,12,2,REQUIRED}, {924,12,2,OPTIONAL}, {4385,12,2,OPTIONAL},
    {137,23,1,REQUIRED}, {4372,12,2,REQUIRED}, {4367,12,2,REQUIRED}, {924,12,2,OPTIONAL},
    {4385,12,2,OPTIONAL}, {2831,0,1,REQUIRED}, {4399,12,2,REQUIRED}, {4406,0,1,OPTIONAL},
    {31,0,1,REQUIRED}, {4414,0,1,OPTIONAL}, {2831,3,1,REQUIRED}, {4399,12,2,REQUIRED},
    {4406,3,1,OPTIONAL}, {31,3,1,REQUIRED}, {4414,3,1,OPTIONAL}, {25,0,1,REQUIRED},
    {4478,0,1,OPTIONAL}, {4484,0,1,VARIADIC}, {2065,24,1,VARIADIC}, {25,23,1,REQUIRED},
    {4478,6,0,OPTIONAL}, {2065,23,1,VARIADIC}, {25,24,1,REQUIRED}, {4478,12,2,OPTIONAL},
    {1728,25,3,REQUIRED}, {25,23,1,REQUIRED}, {4478,12,2,OPTIONAL}, {1728,85,3,REQUIRED},
    {4534,24,1,REQUIRED}, {137,23,1,REQUIRED}, {924,6,0,OPTIONAL}, {4534,23,1,REQUIRED},
    {137,27,1,REQUIRED}, {924,6,0,OPTIONAL}, {4534,27,1,REQUIRED}, {137,28,1,REQUIRED},
    {924,6,0,OPTIONAL}, {4534,28,1,REQUIRED}, {137,29,1,REQUIRED}, {924,6,0,OPTIONAL},
    {4534,29,1,REQUIRED}, {137,30,1,REQUIRED}, {924,6,0,OPTIONAL}, {4534,30,1,REQUIRED},
    {0,84,1,REQUIRED}, {2,84,1,REQUIRED}, {667,84,1,REQUIRED}, {0,84,0,REQUIRED}, {2,84,0,REQUIRED},
    {2,84,2,REQUIRED}, {667,6,3,REQUIRED}, {4670,0,1,REQUIRED}, {4670,3,1,REQUIRED},
    {4693,29,1,REQUIRED}, {4704,29,1,REQUIRED}, {4711,6,0,OPTIONAL}, {4725,29,1,REQUIRED},
    {0,86,1,REQUIRED}, {2,22,2,REQUIRED}, {25,0,1,REQUIRED}, {4884,0,1,REQUIRED}, {55,0,1,REQUIRED},
    {25,24,1,REQUIRED}, {4895,6,2,REQUIRED}, {25,23,1,REQUIRED}, {4895,6,2,REQUIRED},
    {4903,0,1,REQUIRED}, {2536,6,2,REQUIRED}, {0,0,1,REQUIRED}, {215,6,0,REQUIRED},
    {0,1,1,REQUIRED}, {215,6,0,REQUIRED}, {4903,1,1,REQUIRED}, {2536,6,2,REQUIRED},
    {0,2,1,REQUIRED}, {215,6,0,REQUIRED}, {4903,2,1,REQUIRED}, {2536,6,2,REQUIRED},
    {4930,24,1,REQUIRED}, {4930,23,1,REQUIRED}, {4930,27,1,REQUIRED}, {4930,28,1,REQUIRED},
    {4930,29,1,REQUIRED}, {4930,30,1,REQUIRED}, {25,23,1,REQUIRED}, {1612,6,0,OPTIONAL},
    {2,24,1,REQUIRED}, {1775,6,0,OPTIONAL}, {4968,6,0,OPTIONAL}, {4984,6,0,OPTIONAL},
    {4998,24,1,REQUIRED}, {137,23,1,REQUIRED}, {924,6,0,REQUIRED}, {4998,23,1,REQUIRED},
    {137,27,1,REQUIRED}, {924,6,0,REQUIRED}, {4998,27,1,REQUIRED}, {137,28,1,REQUIRED},
    {924,6,0,REQUIRED}, {4998,28,1,REQUIRED}, {137,29,1,REQUIRED}, {924,6,0,REQUIRED},
    {4998,29,1,REQUIRED}, {137,30,1,REQUIRED}, {924,6,0,REQUIRED}, {4998,30,1,REQUIRED},
    {0,87,1,REQUIRED}, {2,87,1,REQUIRED}, {987,7,1,REQUIRED}, {0,24,2,REQUIRED}, {2,24,2,REQUIRED},
    {31,24,2,REQUIRED}, {987,7,1,REQUIRED}, {0,23,2,REQUIRED}, {2,23,2,REQUIRED},
    {31,23,2,REQUIRED}, {0,88,1,REQUIRED}, {2,6,0,REQUIRED}, {667,88,1,REQUIRED}, {0,89,1,REQUIRED},
    {2,89,1,REQUIRED}, {0,90,1,REQUIRED}, {2,91,2,REQUIRED}, {0,92,1,REQUIRED}, {2,92,2,REQUIRED},
    {0,93,1,REQUIRED}, {2,94,2,REQUIRED}, {0,89,1,VARIADIC}, {2,22,0,REQUIRED}, {0,91,1,REQUIRED},
    {0,95,1,REQUIRED}, {2,95,2,REQUIRED}, {2,92,2,REQUIRED}, {667,22,0,REQUIRED}, {0,88,1,REQUIRED},
    {0,22,0,REQUIRED}, {667,96,1,REQUIRED}, {213,3,1,REQUIRED}, {215,3,1,REQUIRED},
    {217,3,1,REQUIRED}, {1636,62,1,REQUIRED}, {6512,6,2,REQUIRED}, {1006,62,0,VARIADIC},
    {2065,62,0,VARIADIC}, {1557,24,0,VARIADIC}, {6604,0,0,VARIADIC}, {6636,30,1,REQUIRED},
    {137,30,1,REQUIRED}, {2764,97,0,REQUIRED}, {25,21,1,REQUIRED}, {4406,21,1,REQUIRED},
    {824,21,1,OPTIONAL}, {6660,37,2,OPTIONAL}, {6671,21,1,OPTIONAL}, {6676,21,1,OPTIONAL},
    {6691,37,2,OPTIONAL}, {31,21,1,REQUIRED}, {6712,21,1,OPTIONAL}, {0,98,1,REQUIRED},
    {824,98,1,REQUIRED}, {6820,98,1,REQUIRED}, {2,98,1,REQUIRED}, {49,3,1,REQUIRED},
    {51,3,1,REQUIRED}, {53,3,1,REQUIRED}, {137,0,1,REQUIRED}, {824,0,1,REQUIRED}, {0,98,1,REQUIRED},
    {824,98,1,REQUIRED}, {49,62,1,REQUIRED}, {51,62,1,REQUIRED}, {53,62,1,REQUIRED},
    {1207,99,1,REQUIRED}, {1443,98,2,REQUIRED}, {1211,99,1,OPTIONAL}, {1237,98,2,REQUIRED},
    {0,22,1,REQUIRED}, {1194,36,2,REQUIRED}, {1636,36,2,REQUIRED}, {51,22,1,OPTIONAL},
    {1638,37,3,OPTIONAL}, {1652,22,1,OPTIONAL}, {2229,22,1,OPTIONAL}, {2239,22,1,OPTIONAL},
    {6900,22,1,REQUIRED}, {6908,36,2,REQUIRED}, {6921,22,1,REQUIRED}, {6929,36,2,REQUIRED},
    {2,22,1,OPTIONAL}, {1662,22,1,OPTIONAL}, {2241,22,1,OPTIONAL}, {49,22,1,REQUIRED},
    {51,36,2,REQUIRED}, {3129,22,1,REQUIRED}, {2490,36,2,OPTIONAL}, {824,22,1,OPTIONAL},
    {6984,37,1,REQUIRED}, {6994,37,1,OPTIONAL}, {7006,98,2,REQUIRED}, {7021,98,2,REQUIRED},
    {7040,98,2,OPTIONAL}, {4112,98,2,REQUIRED}, {80,98,2,REQUIRED}, {1386,37,1,OPTIONAL},
    {3769,37,1,OPTIONAL}, {31,98,2,REQUIRED}, {6660,37,1,OPTIONAL}, {7058,98,2,OPTIONAL},
    {0,3,1,REQUIRED}, {824,3,1,OPTIONAL}, {0,0,1,REQUIRED}, {1194,0,1,REQUIRED}, {51,0,1,OPTIONAL},
    {667,0,1,OPTIONAL}, {137,100,1,REQUIRED}, {1775,12,2,REQUIRED}, {3494,21,3,REQUIRED},
    {7212,100,1,OPTIONAL}, {31,21,3,REQUIRED}, {0,21,1,REQUIRED}, {1194,21,1,REQUIRED},
    {824,21,1,OPTIONAL}, {0,24,1,REQUIRED}, {7289,24,1,REQUIRED}, {2,0,2,REQUIRED},
    {0,98,1,REQUIRED}, {4112,98,2,REQUIRED}, {80,98,2,REQUIRED}, {2330,21,1,REQUIRED},
    {2336,21,1,OPTIONAL}, {1077,21,1,OPTIONAL}, {229,101,2,OPTIONAL}, {238,101,2,OPTIONAL},
    {7325,37,3,REQUIRED}, {7335,37,3,REQUIRED}, {3749,21,1,OPTIONAL}, {3759,21,1,OPTIONAL},
    {3769,6,0,OPTIONAL}, {6676,21,1,OPTIONAL}, {7357,21,1,OPTIONAL}, {7367,22,4,OPTIONAL},
    {7375,22,4,OPTIONAL}, {7383,21,1,OPTIONAL}, {7397,21,1,OPTIONAL}, {7411,37,3,OPTIONAL},
    {31,21,1,REQUIRED}, {249,101,2,OPTIONAL}, {261,101,2,OPTIONAL}, {7425,21,1,OPTIONAL},
    {49,21,1,REQUIRED}, {51,46,2,REQUIRED}, {7636,21,1,REQUIRED}, {49,36,1,REQUIRED},
    {51,36,2,REQUIRED}, {3119,98,3,REQUIRED}, {3129,98,3,REQUIRED}, {2477,36,1,OPTIONAL},
    {2490,36,2,OPTIONAL}, {824,98,3,OPTIONAL}, {2,98,3,REQUIRED}, {49,21,1,REQUIRED},
    {51,46,2,REQUIRED}, {3494,21,1,REQUIRED}, {7212,102,3,OPTIONAL}, {7688,37,4,OPTIONAL},
    {824,21,1,OPTIONAL}, {2330,21,1,REQUIRED}, {2336,21,1,OPTIONAL}, {1077,21,1,OPTIONAL},
    {824,21,1,OPTIONAL}, {7738,37,2,OPTIONAL}, {6676,21,1,OPTIONAL}, {229,21,1,OPTIONAL},
    {238,21,1,OPTIONAL}, {6691,37,2,OPTIONAL}, {7755,37,2,OPTIONAL}, {31,21,1,REQUIRED},
    {249,21,1,OPTIONAL}, {261,21,1,OPTIONAL}, {7773,21,3,OPTIONAL}, {1207,36,1,REQUIRED},
    {1237,36,1,REQUIRED}, {25,36,1,REQUIRED}, {817,36,2,REQUIRED}, {824,98,3,REQUIRED},
    {7816,98,3,REQUIRED}, {7828,98,3,REQUIRED}, {6660,37,4,OPTIONAL}, {7841,36,1,OPTIONAL},
    {7858,36,2,OPTIONAL}, {6671,98,3,OPTIONAL}, {31,98,3,REQUIRED}, {6712,98,3,OPTIONAL},
    {6984,37,1,REQUIRED}, {6994,37,1,OPTIONAL}, {7887,36,2,REQUIRED}, {7908,36,2,REQUIRED},
    {7040,36,2,OPTIONAL}, {7933,36,2,REQUIRED}, {7945,36,2,REQUIRED}, {1386,37,1,OPTIONAL},
    {7956,22,3,REQUIRED}, {7977,22,3,REQUIRED}, {8002,22,3,OPTIONAL}, {8026,22,3,REQUIRED},
    {8038,22,3,REQUIRED}, {8049,36,2,REQUIRED}, {8075,36,2,REQUIRED}, {8105,36,2,OPTIONAL},
    {8134,36,2,REQUIRED}, {8151,36,2,REQUIRED}, {8167,22,3,REQUIRED}, {8181,37,1,REQUIRED},
    {49,36,1,REQUIRED}, {3119,22,2,REQUIRED}, {2477,36,1,REQUIRED}, {51,36,3,REQUIRED},
    {3129,22,2,REQUIRED}, {2490,36,3,REQUIRED}, {53,37,4,OPTIONAL}, {1514,22,2,OPTIONAL},
    {1522,36,5,OPTIONAL}, {2,103,6,REQUIRED}, {49,36,1,REQUIRED}, {8227,22,0,REQUIRED},
    {8235,36,1,OPTIONAL}, {51,36,1,REQUIRED}, {8248,22,0,REQUIRED}, {8256,36,1,OPTIONAL},
    {8269,22,0,REQUIRED}, {8277,36,1,OPTIONAL}, {53,36,1,REQUIRED}, {0,36,1,REQUIRED},
    {1443,22,0,REQUIRED}, {1211,36,1,OPTIONAL}, {1514,22,0,REQUIRED}, {1522,36,1,OPTIONAL},
    {2,36,1,REQUIRED}, {8320,22,1,REQUIRED}, {8328,36,2,REQUIRED}, {1006,103,0,VARIADIC},
    {2,36,2,REQUIRED}, {0,36,1,REQUIRED}, {1443,22,0,REQUIRED}, {1211,36,1,REQUIRED},
    {1514,22,0,REQUIRED}, {1522,36,1,REQUIRED}, {0,36,1,REQUIRED}, {8380,22,0,REQUIRED},
    {8388,36,1,OPTIONAL}, {8320,22,0,REQUIRED}, {8328,36,1,OPTIONAL}, {0,36,1,REQUIRED},
    {8380,22,0,REQUIRED}, {1211,36,1,OPTIONAL}, {1514,22,0,REQUIRED}, {1522,36,1,REQUIRED},
    {987,7,1,REQUIRED}, {0,36,2,REQUIRED}, {1443,22,3,REQUIRED}, {1211,36,2,REQUIRED},
    {2,36,2,REQUIRED}, {1514,22,3,REQUIRED}, {1522,36,2,REQUIRED}, {8465,22,3,REQUIRED},
    {8473,36,2,REQUIRED}, {667,36,2,REQUIRED}, {1207,98,1,REQUIRED}, {1514,98,1,REQUIRED},
    {1522,104,2,OPTIONAL}, {1237,104,2,REQUIRED}, {25,21,1,REQUIRED}, {3769,6,2,REQUIRED},
    {3749,21,1,REQUIRED}, {3759,21,1,REQUIRED}, {31,21,1,REQUIRED}, {0,98,1,REQUIRED},
    {4112,98,2,REQUIRED}, {80,98,2,REQUIRED}, {6820,98,1,REQUIRED}, {824,98,1,OPTIONAL},
    {2,98,1,REQUIRED}, {8528,98,1,OPTIONAL}, {25,21,1,REQUIRED}, {6820,21,1,REQUIRED},
    {4112,21,1,REQUIRED}, {80,21,1,OPTIONAL}, {824,21,1,OPTIONAL}, {31,21,1,REQUIRED},
    {493,22,2,OPTIONAL}, {4312,22,2,OPTIONAL}, {8544,21,1,OPTIONAL}, {25,21,1,REQUIRED},
    {6820,21,1,REQUIRED}, {4112,21,1,REQUIRED}, {824,21,1,OPTIONAL}, {2,84,1,REQUIRED},
    {0,8,1,REQUIRED}, {1612,6,0,OPTIONAL}, {2,8,1,REQUIRED}
};

static const attribute attributes[] = {
    {4,7,0}, {55,2,0}, {60,2,0}, {4,7,0}, {55,2,0}, {60,2,0}, {74,1,0}, {80,1,0}, {108,2,0},
    {55,2,0}, {150,2,0}, {55,2,0}, {150,2,0}, {166,2,0}, {292,2,0}, {302,2,0}, {315,2,0}, {327,2,0},
    {349,1,0}, {355,1,0}, {363,2,0}, {408,3,0}, {417,7,1}, {430,7,0}, {435,7,0}, {408,3,0},
    {455,2,0}, {417,7,1}, {430,7,0}, {435,7,0}, {408,3,0}, {473,2,0}, {455,2,0}, {417,7,1},
    {430,7,0}, {435,7,0}, {408,3,0}, {473,2,0}, {455,2,0}, {483,7,0}, {417,7,1}, {430,7,0},
    {435,7,0}, {4,7,1}, {523,1,0}, {531,2,0}, {539,1,0}, {548,2,0}, {523,1,0}, {531,2,0}, {539,1,0},
    {548,2,0}, {523,1,0}, {539,1,0}, {548,2,0}, {523,1,0}, {539,1,0}, {523,1,0}, {539,1,0},
    {621,2,0}, {635,2,0}, {641,1,0}, {656,2,1}, {669,3,1}, {731,2,0}, {747,2,0}, {656,3,1},
    {776,2,0}, {656,2,1}, {785,3,0}, {776,2,0}, {656,2,1}, {776,2,0}, {785,3,0}, {776,2,0},
    {854,3,0}, {74,1,0}, {924,7,0}, {4,7,0}, {943,1,0}, {947,1,0}, {943,1,0}, {947,1,0}, {483,7,0},
    {430,7,0}, {435,7,0}, {55,2,0}, {55,2,1}, {55,2,1}, {1049,2,0}, {1077,4,1}, {1092,4,0},
    {1077,4,0}, {1092,4,0}, {1077,4,0}, {1105,1,0}, {1117,6,0}, {1130,2,0}, {1140,7,0}, {1151,3,0},
    {1164,8,0}, {1077,4,0}, {408,3,0}, {483,7,0}, {1196,2,0}, {417,7,0}, {430,7,0}, {435,7,0},
    {408,3,0}, {483,7,0}, {1196,2,0}, {417,7,0}, {1251,7,0}, {1266,7,0}, {430,7,0}, {435,7,0},
    {1302,7,0}, {349,7,0}, {1314,2,0}, {1324,2,0}, {55,2,0}, {1358,2,0}, {1366,2,0}, {1358,2,0},
    {1366,2,0}, {483,7,0}, {1196,2,0}, {417,7,0}, {1391,2,0}, {430,7,0}, {435,7,0}, {1415,2,1},
    {1415,2,1}, {1438,3,0}, {55,2,0}, {1468,2,0}, {55,2,0}, {1468,2,0}, {1479,2,0}, {4,7,0},
    {531,2,0}, {1500,1,0}, {531,2,0}, {1500,1,0}, {1500,1,0}, {641,2,0}, {1571,3,1}, {74,1,0},
    {4,7,0}, {635,2,0}, {1612,2,0}, {1666,6,0}, {1683,6,0}, {1699,8,0}, {1711,1,0}, {669,3,0},
    {1716,2,0}, {1728,2,0}, {1666,6,0}, {1683,6,0}, {1699,8,0}, {1711,1,0}, {669,3,0}, {1716,2,0},
    {1748,2,0}, {1728,2,0}, {1666,6,0}, {1683,6,0}, {1699,8,0}, {1711,1,0}, {669,3,0}, {1716,2,0},
    {1748,2,0}, {1666,6,0}, {1683,6,0}, {1699,8,0}, {1711,1,0}, {669,3,0}, {1716,2,0}, {1768,2,0},
    {1748,2,0}, {1814,2,0}, {1825,3,0}, {74,1,0}, {80,1,0}, {60,2,0}, {1842,2,0}, {1849,2,0},
    {74,1,0}, {80,1,0}, {1842,2,0}, {1849,2,0}, {1879,1,0}, {1879,2,0}, {108,2,0}, {1438,3,0},
    {1931,3,0}, {523,1,0}, {1955,2,1}, {523,1,0}, {1955,2,1}, {1985,2,0}, {74,1,0}, {80,1,0},
    {4,7,0}, {2073,5,1}, {2085,5,1}, {2121,3,0}, {824,6,0}, {349,1,0}, {4,7,0}, {523,1,0},
    {523,1,0}, {2181,2,0}, {2197,2,0}, {74,1,0}, {80,1,0}, {824,1,0}, {98,2,1}, {1666,6,0},
    {1683,6,0}, {1699,8,0}, {1711,1,0}, {669,3,0}, {1716,2,0}, {2245,2,0}, {1728,2,0}, {1666,6,0},
    {1683,6,0}, {1699,8,0}, {1711,1,0}, {669,3,0}, {1716,2,0}, {2245,2,0}, {1666,6,0}, {1683,6,0},
    {1699,8,0}, {1711,1,0}, {669,3,0}, {1716,2,0}, {2245,2,0}, {1768,2,0}, {55,2,0}, {523,1,0},
    {1985,2,0}, {2346,2,0}, {302,2,1}, {315,2,1}, {349,1,0}, {2357,3,0}, {2437,5,1}, {55,2,0},
    {1879,2,0}, {408,3,0}, {417,7,0}, {1879,1,0}, {430,7,0}, {435,7,0}, {408,3,0}, {417,7,1},
    {1879,2,0}, {430,7,0}, {435,7,0}, {408,3,0}, {473,2,0}, {483,7,0}, {417,7,1}, {1879,2,0},
    {430,7,0}, {435,7,0}, {408,3,0}, {417,7,1}, {430,7,0}, {2544,2,0}, {435,7,0}, {408,3,0},
    {473,2,0}, {483,7,0}, {417,7,1}, {430,7,0}, {2544,2,0}, {435,7,0}, {2563,7,1}, {2576,1,0},
    {417,7,1}, {430,7,0}, {435,7,0}, {731,2,0}, {2723,2,0}, {635,2,0}, {2736,2,0}, {641,1,0},
    {2776,2,0}, {2789,3,0}, {2912,2,0}, {2979,13,0}, {1438,3,0}, {3046,7,1}, {1077,1,0}, {1438,3,0},
    {430,7,1}, {1077,1,0}, {1438,3,0}, {55,2,0}, {776,2,0}, {55,2,0}, {1468,2,0}, {1479,2,0},
    {776,2,0}, {55,2,0}, {1468,2,0}, {1479,2,0}, {3166,2,0}, {776,2,0}, {1666,6,0}, {1683,6,0},
    {1699,8,0}, {1711,1,0}, {669,3,0}, {1716,2,0}, {1666,6,0}, {1683,6,0}, {1699,8,0}, {1711,1,0},
    {669,3,0}, {1716,2,0}, {1768,2,0}, {635,2,0}, {493,1,0}, {349,1,0}, {641,1,0}, {906,7,1},
    {635,2,0}, {493,1,0}, {349,1,0}, {641,1,0}, {635,2,0}, {3227,1,0}, {3232,1,0}, {641,1,0},
    {906,7,1}, {635,2,0}, {3227,1,0}, {3232,1,0}, {641,1,0}, {1985,2,0}, {924,7,0}, {150,2,0},
    {150,2,0}, {3312,2,0}, {3439,3,0}, {4,7,0}, {906,7,0}, {3484,2,0}, {3518,3,0}, {3549,1,0},
    {3563,2,0}, {3579,1,0}, {1438,3,0}, {3599,3,0}, {3612,2,0}, {924,7,0}, {3518,3,0}, {3549,1,0},
    {3563,2,0}, {3579,1,0}, {3622,3,0}, {1438,3,0}, {3599,3,0}, {3647,2,0}, {3658,2,0}, {1438,3,0},
    {3698,2,0}, {3712,2,0}, {3725,2,0}, {2576,1,0}, {3518,3,0}, {1438,3,0}, {3698,2,0}, {3712,2,0},
    {3725,2,0}, {2576,1,0}, {3782,2,0}, {3794,2,0}, {3804,2,0}, {1366,2,0}, {2437,5,1}, {3960,7,0},
    {3971,2,1}, {2437,5,1}, {3971,2,1}, {3992,7,0}, {4008,7,0}, {4030,7,0}, {4047,7,0}, {55,2,0},
    {2789,3,0}, {2789,3,0}, {74,1,0}, {4,7,0}, {4112,1,0}, {74,1,0}, {4112,1,0}, {635,2,0},
    {4282,2,0}, {3268,2,0}, {824,1,0}, {4286,1,0}, {924,7,0}, {4367,7,1}, {4372,7,1}, {55,2,0},
    {4478,7,0}, {55,2,0}, {4501,2,0}, {4564,3,0}, {4583,2,0}, {4601,3,0}, {4608,8,0}, {4635,3,0},
    {4645,2,0}, {55,2,0}, {1438,3,0}, {4753,2,1}, {4769,2,1}, {4784,2,1}, {1438,3,1}, {4800,7,1},
    {4813,7,1}, {4827,7,0}, {4839,8,0}, {4406,6,0}, {55,2,0}, {1612,2,1}, {55,2,0}, {4915,2,0},
    {4923,2,0}, {4941,7,0}, {4956,2,0}, {55,2,0}, {4923,2,0}, {924,7,1}, {5017,1,1}, {1438,3,0},
    {5030,1,1}, {1438,3,0}, {3494,6,1}, {5094,1,0}, {5114,3,0}, {5122,3,0}, {5131,2,0}, {5147,7,0},
    {5159,8,0}, {5172,2,0}, {5186,3,0}, {5216,7,0}, {5233,8,0}, {5266,7,0}, {5300,6,0}, {5321,7,0},
    {5342,1,0}, {5363,2,0}, {5392,8,0}, {5172,2,0}, {5186,3,0}, {5421,1,0}, {5172,2,0}, {5186,3,0},
    {5435,6,0}, {5447,7,0}, {5459,8,0}, {5472,6,0}, {5486,7,0}, {5500,8,0}, {5421,1,0}, {5172,2,0},
    {5186,3,0}, {5515,4,0}, {5435,6,0}, {5447,7,0}, {5459,8,0}, {5530,4,0}, {5472,6,0}, {5486,7,0},
    {5500,8,0}, {5542,4,0}, {5556,7,0}, {5573,8,0}, {5593,6,1}, {5606,6,0}, {5617,2,0}, {5629,3,0},
    {5593,6,0}, {5606,6,0}, {5629,3,0}, {5661,2,0}, {5685,3,0}, {5147,7,0}, {5159,8,0}, {5701,2,0},
    {5556,7,0}, {5573,8,0}, {5593,6,0}, {5721,6,0}, {5735,3,0}, {5629,3,0}, {5747,6,0}, {5754,6,0},
    {5761,6,0}, {5765,6,0}, {5781,7,0}, {5593,6,0}, {5721,6,0}, {5735,3,0}, {5813,2,0}, {5824,2,0},
    {5629,3,0}, {5761,6,0}, {5765,6,0}, {1379,6,0}, {349,6,0}, {5854,2,0}, {5873,7,1}, {5888,4,1},
    {5901,4,0}, {5919,2,0}, {5929,7,1}, {5946,7,1}, {5965,7,1}, {5982,4,0}, {5997,7,0}, {6029,4,1},
    {6041,4,1}, {6054,7,1}, {6070,7,1}, {5629,2,0}, {6088,7,1}, {6112,6,0}, {6124,7,0}, {6134,7,0},
    {6148,7,0}, {6162,6,0}, {6176,7,0}, {5573,8,0}, {5946,7,0}, {5965,7,0}, {5982,6,0}, {5997,7,0},
    {6029,8,0}, {6195,7,0}, {6209,7,0}, {6070,7,0}, {6223,6,0}, {5629,3,0}, {6112,6,0}, {6259,4,0},
    {6124,7,0}, {6134,7,0}, {6148,7,0}, {6162,6,0}, {6281,4,0}, {6176,7,0}, {5573,8,0}, {5946,7,0},
    {5965,7,0}, {5982,6,0}, {6305,4,0}, {5997,7,0}, {6029,8,0}, {6195,7,0}, {6209,7,0}, {6070,7,0},
    {6223,6,0}, {6330,4,0}, {5629,3,0}, {5854,3,0}, {6112,6,0}, {5919,2,0}, {5946,7,0}, {5965,7,0},
    {5982,6,0}, {5997,7,0}, {6029,8,0}, {6195,7,0}, {6209,7,0}, {6070,7,0}, {6223,6,0}, {5629,3,0},
    {6353,7,0}, {6364,7,0}, {6379,7,0}, {6394,6,0}, {5854,3,0}, {6112,6,0}, {6259,4,0}, {5919,2,0},
    {5946,7,0}, {5965,7,0}, {5982,6,0}, {6305,4,0}, {5997,7,0}, {6029,8,0}, {6195,7,0}, {6209,7,0},
    {6070,7,0}, {6223,6,0}, {6330,4,0}, {5629,3,0}, {6353,7,0}, {6364,7,0}, {6379,7,0}, {6394,6,0},
    {6431,4,0}, {6176,7,0}, {5573,8,0}, {6463,5,0}, {349,1,0}, {6472,5,0}, {363,2,0}, {6514,1,0},
    {523,1,0}, {6527,1,0}, {74,1,0}, {80,1,0}, {523,1,0}, {6527,1,0}, {6577,1,0}, {6612,8,1},
    {1237,3,1}, {6615,8,0}, {74,1,1}, {80,1,1}, {1438,3,1}, {6527,1,1}, {6652,3,1}, {6720,2,0},
    {6730,1,0}, {3794,2,1}, {6748,2,0}, {6774,7,0}, {3804,2,0}, {349,1,0}, {6791,2,0}, {55,2,0},
    {6842,2,1}, {6887,3,0}, {523,1,0}, {7072,2,0}, {854,3,0}, {7121,6,0}, {408,3,0}, {483,7,0},
    {1196,2,0}, {417,7,0}, {430,7,0}, {435,7,0}, {854,3,0}, {1666,1,0}, {1683,1,0}, {7149,1,0},
    {74,1,0}, {80,1,0}, {1842,2,0}, {1849,2,0}, {74,1,0}, {1842,2,0}, {1849,2,0}, {7176,2,0},
    {7188,2,0}, {7224,2,0}, {1468,2,0}, {7229,2,0}, {7241,2,0}, {854,2,1}, {7294,2,0}, {523,1,0},
    {7308,2,1}, {7435,2,0}, {6720,2,0}, {7442,1,0}, {7457,3,0}, {7470,2,0}, {302,2,1}, {7489,2,0},
    {3794,2,1}, {7507,1,0}, {7522,1,0}, {7538,2,0}, {7548,2,0}, {349,1,0}, {7567,2,0}, {7588,2,0},
    {355,1,0}, {7603,3,0}, {215,2,1}, {7643,2,1}, {1468,2,1}, {7645,2,1}, {621,2,0}, {1849,2,0},
    {215,2,1}, {7643,2,1}, {7694,2,0}, {7224,2,0}, {1468,2,1}, {7709,2,0}, {6730,1,0}, {3794,2,1},
    {349,1,0}, {6791,2,0}, {408,3,0}, {473,2,0}, {483,7,0}, {417,7,1}, {430,7,0}, {435,7,0},
    {6720,2,0}, {6730,1,0}, {3794,2,1}, {6748,2,0}, {349,1,0}, {6791,2,0}, {74,1,0}, {1842,2,0},
    {1849,2,0}, {408,3,0}, {473,2,0}, {7294,2,0}, {455,2,0}, {417,7,1}, {430,7,0}, {435,7,0},
    {408,3,0}, {7294,2,0}, {483,7,0}, {1196,2,0}, {417,7,0}, {430,7,0}, {435,7,0}, {7294,2,0},
    {55,2,0}, {8444,2,1}, {3782,2,0}, {8509,2,0}, {3794,2,0}, {3804,2,0}, {349,1,0}, {8620,2,1},
    {8625,2,1}, {8636,3,1}, {8646,8,0}, {8657,3,0}
};

static const pl_schema schemas[] = {
    {20,21,1,STANDARD,{0,1,1},{1,1,1},0,1}, /* Abs */
    {20,21,6,STANDARD,{2,1,1},{3,1,1},1,0}, /* Abs */
    {20,21,13,STANDARD,{4,1,1},{5,1,1},1,0}, /* Abs */
    {20,38,7,STANDARD,{6,1,1},{7,1,1},1,0}, /* Acos */
    {20,38,22,STANDARD,{8,1,1},{9,1,1},1,0}, /* Acos */
    {20,43,9,STANDARD,{6,1,1},{7,1,1},1,0}, /* Acosh */
    {20,43,22,STANDARD,{8,1,1},{9,1,1},1,0}, /* Acosh */
    {20,70,1,STANDARD,{10,2,2},{12,1,1},1,3}, /* Add */
    {20,70,6,STANDARD,{13,2,2},{15,1,1},4,2}, /* Add */
    {20,70,7,STANDARD,{13,2,2},{15,1,1},1,0}, /* Add */
    {20,70,13,STANDARD,{16,2,2},{18,1,1},1,0}, /* Add */
    {20,70,14,STANDARD,{19,2,2},{21,1,1},1,0}, /* Add */
    {20,85,1,EXTENSION,{0,1,1},{1,1,1},6,2}, /* Affine */
    {20,122,20,STANDARD,{22,2,2},{24,1,1},8,1}, /* AffineGrid */
    {20,133,1,STANDARD,{25,2,2},{27,1,1},4,2}, /* And */
    {20,133,7,STANDARD,{25,2,2},{27,1,1},1,0}, /* And */
    {20,159,1,STANDARD,{28,1,1},{29,1,1},9,2}, /* ArgMax */
    {20,159,11,STANDARD,{28,1,1},{29,1,1},9,2}, /* ArgMax */
    {20,159,12,STANDARD,{28,1,1},{29,1,1},11,3}, /* ArgMax */
    {20,159,13,STANDARD,{30,1,1},{29,1,1},11,3}, /* ArgMax */
    {20,184,1,STANDARD,{28,1,1},{29,1,1},9,2}, /* ArgMin */
    {20,184,11,STANDARD,{28,1,1},{29,1,1},9,2}, /* ArgMin */
    {20,184,12,STANDARD,{28,1,1},{29,1,1},11,3}, /* ArgMin */
    {20,184,13,STANDARD,{30,1,1},{29,1,1},11,3}, /* ArgMin */
    {20,191,7,STANDARD,{6,1,1},{7,1,1},1,0}, /* Asin */
    {20,191,22,STANDARD,{8,1,1},{9,1,1},1,0}, /* Asin */
    {20,196,9,STANDARD,{6,1,1},{7,1,1},1,0}, /* Asinh */
    {20,196,22,STANDARD,{8,1,1},{9,1,1},1,0}, /* Asinh */
    {20,202,7,STANDARD,{6,1,1},{7,1,1},1,0}, /* Atan */
    {20,202,22,STANDARD,{8,1,1},{9,1,1},1,0}, /* Atan */
    {20,207,9,STANDARD,{6,1,1},{7,1,1},1,0}, /* Atanh */
    {20,207,22,STANDARD,{8,1,1},{9,1,1},1,0}, /* Atanh */
    {20,381,23,STANDARD,{31,6,3},{37,4,1},14,7}, /* Attention */
    {20,381,24,STANDARD,{41,7,3},{37,4,1},14,7}, /* Attention */
    {20,443,1,STANDARD,{0,1,1},{1,1,1},21,4}, /* AveragePool */
    {20,443,7,STANDARD,{0,1,1},{1,1,1},25,5}, /* AveragePool */
    {20,443,10,STANDARD,{0,1,1},{1,1,1},30,6}, /* AveragePool */
    {20,443,11,STANDARD,{0,1,1},{1,1,1},30,6}, /* AveragePool */
    {20,443,19,STANDARD,{0,1,1},{1,1,1},36,7}, /* AveragePool */
    {20,443,22,STANDARD,{48,1,1},{49,1,1},36,7}, /* AveragePool */
    {20,556,1,STANDARD,{50,5,5},{55,5,1},43,5}, /* BatchNormalization */
    {20,556,6,STANDARD,{50,5,5},{55,5,1},48,4}, /* BatchNormalization */
    {20,556,7,STANDARD,{50,5,5},{55,5,1},52,3}, /* BatchNormalization */
    {20,556,9,STANDARD,{50,5,5},{55,5,1},55,2}, /* BatchNormalization */
    {20,556,14,STANDARD,{60,5,5},{65,3,1},57,3}, /* BatchNormalization */
    {20,556,15,STANDARD,{68,5,5},{73,3,1},57,3}, /* BatchNormalization */
    {20,646,15,STANDARD,{6,1,1},{76,1,1},60,2}, /* Bernoulli */
    {20,646,22,STANDARD,{8,1,1},{76,1,1},60,2}, /* Bernoulli */
    {20,659,26,STANDARD,{77,1,1},{78,1,1},62,1}, /* BitCast */
    {20,679,11,STANDARD,{79,2,2},{81,1,1},63,1}, /* BitShift */
    {20,688,18,STANDARD,{82,2,2},{84,1,1},1,0}, /* BitwiseAnd */
    {20,699,18,STANDARD,{85,1,1},{86,1,1},1,0}, /* BitwiseNot */
    {20,710,18,STANDARD,{82,2,2},{84,1,1},1,0}, /* BitwiseOr */
    {20,720,18,STANDARD,{82,2,2},{84,1,1},1,0}, /* BitwiseXor */
    {20,756,17,STANDARD,{87,1,1},{88,1,1},64,2}, /* BlackmanWindow */
    {20,771,1,STANDARD,{89,1,1},{90,1,1},66,1}, /* Cast */
    {20,771,6,STANDARD,{89,1,1},{90,1,1},62,1}, /* Cast */
    {20,771,9,STANDARD,{91,1,1},{92,1,1},62,1}, /* Cast */
    {20,771,13,STANDARD,{93,1,1},{94,1,1},62,1}, /* Cast */
    {20,771,19,STANDARD,{95,1,1},{96,1,1},67,2}, /* Cast */
    {20,771,21,STANDARD,{97,1,1},{98,1,1},67,2}, /* Cast */
    {20,771,23,STANDARD,{99,1,1},{100,1,1},67,2}, /* Cast */
    {20,771,24,STANDARD,{101,1,1},{102,1,1},69,3}, /* Cast */
    {20,771,25,STANDARD,{103,1,1},{104,1,1},69,3}, /* Cast */
    {20,808,15,STANDARD,{105,2,2},{94,1,1},1,0}, /* CastLike */
    {20,808,19,STANDARD,{107,2,2},{96,1,1},72,1}, /* CastLike */
    {20,808,21,STANDARD,{109,2,2},{98,1,1},72,1}, /* CastLike */
    {20,808,23,STANDARD,{111,2,2},{100,1,1},72,1}, /* CastLike */
    {20,808,24,STANDARD,{113,2,2},{102,1,1},73,2}, /* CastLike */
    {20,808,25,STANDARD,{115,2,2},{104,1,1},73,2}, /* CastLike */
    {20,865,27,STANDARD,{117,4,2},{121,2,2},75,1}, /* CausalConvWithState */
    {20,885,1,STANDARD,{0,1,1},{1,1,1},0,1}, /* Ceil */
    {20,885,6,STANDARD,{0,1,1},{1,1,1},1,0}, /* Ceil */
    {20,885,13,STANDARD,{48,1,1},{49,1,1},1,0}, /* Ceil */
    {20,890,12,STANDARD,{123,1,1},{124,1,1},76,1}, /* Celu */
    {20,929,18,STANDARD,{125,2,2},{127,1,1},77,1}, /* CenterCropPad */
    {20,951,1,STANDARD,{6,1,1},{7,1,1},78,3}, /* Clip */
    {20,951,6,STANDARD,{6,1,1},{7,1,1},81,2}, /* Clip */
    {20,951,11,STANDARD,{128,3,1},{7,1,1},1,0}, /* Clip */
    {20,951,12,STANDARD,{131,3,1},{134,1,1},1,0}, /* Clip */
    {20,951,13,STANDARD,{135,3,1},{138,1,1},1,0}, /* Clip */
    {20,980,18,STANDARD,{139,3,3},{142,1,1},83,3}, /* Col2Im */
    {20,997,9,STANDARD,{143,2,2},{145,1,1},86,1}, /* Compress */
    {20,997,11,STANDARD,{143,2,2},{145,1,1},86,1}, /* Compress */
    {20,1027,1,STANDARD,{146,1,1},{147,1,1},86,1}, /* Concat */
    {20,1027,4,STANDARD,{148,1,1},{149,1,1},87,1}, /* Concat */
    {20,1027,11,STANDARD,{148,1,1},{149,1,1},87,1}, /* Concat */
    {20,1027,13,STANDARD,{150,1,1},{151,1,1},87,1}, /* Concat */
    {20,1058,11,STANDARD,{152,1,1},{153,1,1},88,2}, /* ConcatFromSequence */
    {20,1083,1,STANDARD,{154,0,0},{7,1,1},90,1}, /* Constant */
    {20,1083,9,STANDARD,{154,0,0},{145,1,1},90,1}, /* Constant */
    {20,1083,11,STANDARD,{154,0,0},{145,1,1},91,2}, /* Constant */
    {20,1083,12,STANDARD,{154,0,0},{145,1,1},93,8}, /* Constant */
    {20,1083,13,STANDARD,{154,0,0},{142,1,1},93,8}, /* Constant */
    {20,1083,19,STANDARD,{154,0,0},{154,1,1},93,8}, /* Constant */
    {20,1083,21,STANDARD,{154,0,0},{155,1,1},93,8}, /* Constant */
    {20,1083,23,STANDARD,{154,0,0},{156,1,1},93,8}, /* Constant */
    {20,1083,24,STANDARD,{154,0,0},{157,1,1},93,8}, /* Constant */
    {20,1083,25,STANDARD,{154,0,0},{158,1,1},93,8}, /* Constant */
    {20,1178,9,STANDARD,{159,1,1},{90,1,1},101,1}, /* ConstantOfShape */
    {20,1178,20,STANDARD,{159,1,1},{160,1,1},101,1}, /* ConstantOfShape */
    {20,1178,21,STANDARD,{159,1,1},{161,1,1},101,1}, /* ConstantOfShape */
    {20,1178,23,STANDARD,{159,1,1},{162,1,1},101,1}, /* ConstantOfShape */
    {20,1178,24,STANDARD,{159,1,1},{163,1,1},101,1}, /* ConstantOfShape */
    {20,1178,25,STANDARD,{159,1,1},{164,1,1},101,1}, /* ConstantOfShape */
    {20,1202,1,STANDARD,{165,3,2},{1,1,1},102,6}, /* Conv */
    {20,1202,11,STANDARD,{165,3,2},{1,1,1},102,6}, /* Conv */
    {20,1202,22,STANDARD,{168,3,2},{49,1,1},102,6}, /* Conv */
    {20,1239,10,STANDARD,{171,4,2},{175,1,1},102,6}, /* ConvInteger */
    {20,1279,1,STANDARD,{165,3,2},{1,1,1},108,8}, /* ConvTranspose */
    {20,1279,11,STANDARD,{165,3,2},{1,1,1},108,8}, /* ConvTranspose */
    {20,1279,22,STANDARD,{168,3,2},{49,1,1},108,8}, /* ConvTranspose */
    {20,1293,7,STANDARD,{6,1,1},{7,1,1},1,0}, /* Cos */
    {20,1293,22,STANDARD,{8,1,1},{9,1,1},1,0}, /* Cos */
    {20,1297,9,STANDARD,{6,1,1},{7,1,1},1,0}, /* Cosh */
    {20,1297,22,STANDARD,{8,1,1},{9,1,1},1,0}, /* Cosh */
    {20,1309,1,EXTENSION,{6,1,1},{7,1,1},116,2}, /* Crop */
    {20,1332,26,STANDARD,{176,2,2},{178,1,1},118,2}, /* CumProd */
    {20,1340,11,STANDARD,{179,2,2},{181,1,1},118,2}, /* CumSum */
    {20,1340,14,STANDARD,{176,2,2},{178,1,1},118,2}, /* CumSum */
    {20,1375,17,STANDARD,{182,2,1},{9,1,1},120,3}, /* DFT */
    {20,1375,20,STANDARD,{184,3,1},{9,1,1},123,2}, /* DFT */
    {20,1404,19,STANDARD,{187,5,3},{1,1,1},125,6}, /* DeformConv */
    {20,1404,22,STANDARD,{192,5,3},{49,1,1},125,6}, /* DeformConv */
    {20,1425,1,STANDARD,{197,1,1},{145,1,1},131,1}, /* DepthToSpace */
    {20,1425,11,STANDARD,{197,1,1},{145,1,1},132,2}, /* DepthToSpace */
    {20,1425,13,STANDARD,{198,1,1},{142,1,1},132,2}, /* DepthToSpace */
    {20,1451,10,STANDARD,{199,3,2},{202,1,1},1,0}, /* DequantizeLinear */
    {20,1451,13,STANDARD,{199,3,2},{202,1,1},86,1}, /* DequantizeLinear */
    {20,1451,19,STANDARD,{203,3,2},{206,1,1},86,1}, /* DequantizeLinear */
    {20,1451,21,STANDARD,{207,3,2},{206,1,1},134,2}, /* DequantizeLinear */
    {20,1451,23,STANDARD,{210,3,2},{213,1,1},136,3}, /* DequantizeLinear */
    {20,1451,24,STANDARD,{214,3,2},{213,1,1},136,3}, /* DequantizeLinear */
    {20,1451,25,STANDARD,{217,3,2},{213,1,1},136,3}, /* DequantizeLinear */
    {20,1492,11,STANDARD,{0,1,1},{1,1,1},1,0}, /* Det */
    {20,1492,22,STANDARD,{48,1,1},{49,1,1},1,0}, /* Det */
    {20,1496,1,STANDARD,{10,2,2},{12,1,1},1,3}, /* Div */
    {20,1496,6,STANDARD,{13,2,2},{15,1,1},4,2}, /* Div */
    {20,1496,7,STANDARD,{13,2,2},{15,1,1},1,0}, /* Div */
    {20,1496,13,STANDARD,{16,2,2},{18,1,1},1,0}, /* Div */
    {20,1496,14,STANDARD,{19,2,2},{21,1,1},1,0}, /* Div */
    {20,1506,1,STANDARD,{220,1,1},{221,2,1},139,3}, /* Dropout */
    {20,1506,6,STANDARD,{220,1,1},{221,2,1},142,2}, /* Dropout */
    {20,1506,7,STANDARD,{220,1,1},{221,2,1},144,1}, /* Dropout */
    {20,1506,10,STANDARD,{220,1,1},{223,2,1},144,1}, /* Dropout */
    {20,1506,12,STANDARD,{225,3,1},{228,2,1},145,1}, /* Dropout */
    {20,1506,13,STANDARD,{230,3,1},{233,2,1},145,1}, /* Dropout */
    {20,1506,22,STANDARD,{235,3,1},{238,2,1},145,1}, /* Dropout */
    {20,1535,11,STANDARD,{240,1,1},{241,3,3},1,0}, /* DynamicQuantizeLinear */
    {20,1580,12,STANDARD,{244,1,1},{245,1,1},146,1}, /* Einsum */
    {20,1587,1,STANDARD,{0,1,1},{1,1,1},147,2}, /* Elu */
    {20,1587,6,STANDARD,{0,1,1},{1,1,1},76,1}, /* Elu */
    {20,1587,22,STANDARD,{48,1,1},{49,1,1},76,1}, /* Elu */
    {20,1591,1,STANDARD,{246,2,2},{27,1,1},4,2}, /* Equal */
    {20,1591,7,STANDARD,{246,2,2},{27,1,1},1,0}, /* Equal */
    {20,1591,11,STANDARD,{248,2,2},{27,1,1},1,0}, /* Equal */
    {20,1591,13,STANDARD,{250,2,2},{27,1,1},1,0}, /* Equal */
    {20,1591,19,STANDARD,{252,2,2},{27,1,1},1,0}, /* Equal */
    {20,1597,9,STANDARD,{254,1,1},{134,1,1},1,0}, /* Erf */
    {20,1597,13,STANDARD,{8,1,1},{9,1,1},1,0}, /* Erf */
    {20,1601,1,STANDARD,{6,1,1},{7,1,1},0,1}, /* Exp */
    {20,1601,6,STANDARD,{6,1,1},{7,1,1},1,0}, /* Exp */
    {20,1601,13,STANDARD,{8,1,1},{9,1,1},1,0}, /* Exp */
    {20,1605,8,STANDARD,{255,2,2},{145,1,1},1,0}, /* Expand */
    {20,1605,13,STANDARD,{257,2,2},{142,1,1},1,0}, /* Expand */
    {20,1614,9,STANDARD,{89,1,1},{90,1,1},149,2}, /* EyeLike */
    {20,1614,22,STANDARD,{259,1,1},{76,1,1},149,2}, /* EyeLike */
    {20,1622,1,STANDARD,{6,1,1},{7,1,1},86,1}, /* Flatten */
    {20,1622,9,STANDARD,{197,1,1},{145,1,1},86,1}, /* Flatten */
    {20,1622,11,STANDARD,{197,1,1},{145,1,1},86,1}, /* Flatten */
    {20,1622,13,STANDARD,{198,1,1},{142,1,1},86,1}, /* Flatten */
    {20,1622,21,STANDARD,{260,1,1},{155,1,1},86,1}, /* Flatten */
    {20,1622,23,STANDARD,{261,1,1},{156,1,1},86,1}, /* Flatten */
    {20,1622,24,STANDARD,{262,1,1},{157,1,1},86,1}, /* Flatten */
    {20,1622,25,STANDARD,{263,1,1},{158,1,1},86,1}, /* Flatten */
    {20,1630,1,STANDARD,{0,1,1},{1,1,1},0,1}, /* Floor */
    {20,1630,6,STANDARD,{0,1,1},{1,1,1},1,0}, /* Floor */
    {20,1630,13,STANDARD,{48,1,1},{49,1,1},1,0}, /* Floor */
    {20,1744,1,STANDARD,{264,6,3},{270,2,2},151,7}, /* GRU */
    {20,1744,3,STANDARD,{264,6,3},{272,2,0},158,8}, /* GRU */
    {20,1744,7,STANDARD,{264,6,3},{272,2,0},166,7}, /* GRU */
    {20,1744,14,STANDARD,{264,6,3},{272,2,0},173,8}, /* GRU */
    {20,1744,22,STANDARD,{274,6,3},{280,2,0},173,8}, /* GRU */
    {20,1783,1,STANDARD,{282,2,2},{145,1,1},86,1}, /* Gather */
    {20,1783,11,STANDARD,{282,2,2},{145,1,1},86,1}, /* Gather */
    {20,1783,13,STANDARD,{284,2,2},{142,1,1},86,1}, /* Gather */
    {20,1790,11,STANDARD,{282,2,2},{145,1,1},86,1}, /* GatherElements */
    {20,1790,13,STANDARD,{284,2,2},{142,1,1},86,1}, /* GatherElements */
    {20,1805,11,STANDARD,{286,2,2},{145,1,1},1,0}, /* GatherND */
    {20,1805,12,STANDARD,{286,2,2},{145,1,1},181,1}, /* GatherND */
    {20,1805,13,STANDARD,{288,2,2},{142,1,1},181,1}, /* GatherND */
    {20,1837,20,STANDARD,{48,1,1},{49,1,1},182,1}, /* Gelu */
    {20,1856,1,STANDARD,{290,3,3},{1,1,1},183,5}, /* Gemm */
    {20,1856,6,STANDARD,{290,3,3},{1,1,1},183,5}, /* Gemm */
    {20,1856,7,STANDARD,{290,3,3},{1,1,1},188,4}, /* Gemm */
    {20,1856,9,STANDARD,{293,3,3},{296,1,1},188,4}, /* Gemm */
    {20,1856,11,STANDARD,{297,3,2},{296,1,1},188,4}, /* Gemm */
    {20,1856,13,STANDARD,{300,3,2},{303,1,1},188,4}, /* Gemm */
    {20,1861,1,STANDARD,{0,1,1},{1,1,1},1,0}, /* GlobalAveragePool */
    {20,1861,22,STANDARD,{48,1,1},{49,1,1},1,0}, /* GlobalAveragePool */
    {20,1881,1,STANDARD,{0,1,1},{1,1,1},192,1}, /* GlobalLpPool */
    {20,1881,2,STANDARD,{0,1,1},{1,1,1},193,1}, /* GlobalLpPool */
    {20,1881,22,STANDARD,{48,1,1},{49,1,1},193,1}, /* GlobalLpPool */
    {20,1894,1,STANDARD,{0,1,1},{1,1,1},1,0}, /* GlobalMaxPool */
    {20,1894,22,STANDARD,{48,1,1},{49,1,1},1,0}, /* GlobalMaxPool */
    {20,1908,1,STANDARD,{10,2,2},{27,1,1},4,2}, /* Greater */
    {20,1908,7,STANDARD,{10,2,2},{27,1,1},1,0}, /* Greater */
    {20,1908,9,STANDARD,{304,2,2},{27,1,1},1,0}, /* Greater */
    {20,1908,13,STANDARD,{19,2,2},{27,1,1},1,0}, /* Greater */
    {20,1916,12,STANDARD,{304,2,2},{27,1,1},1,0}, /* GreaterOrEqual */
    {20,1916,16,STANDARD,{19,2,2},{27,1,1},1,0}, /* GreaterOrEqual */
    {20,1944,16,STANDARD,{306,2,2},{308,1,1},194,3}, /* GridSample */
    {20,1944,20,STANDARD,{306,2,2},{308,1,1},194,3}, /* GridSample */
    {20,1944,22,STANDARD,{309,2,2},{311,1,1},194,3}, /* GridSample */
    {20,1966,18,DEPRECATED,{312,3,3},{49,1,1},197,2}, /* GroupNormalization */
    {20,1966,21,STANDARD,{312,3,3},{49,1,1},199,3}, /* GroupNormalization */
    {20,1996,17,STANDARD,{87,1,1},{88,1,1},64,2}, /* HammingWindow */
    {20,2010,17,STANDARD,{87,1,1},{88,1,1},64,2}, /* HannWindow */
    {20,2021,1,STANDARD,{0,1,1},{1,1,1},202,3}, /* HardSigmoid */
    {20,2021,6,STANDARD,{0,1,1},{1,1,1},6,2}, /* HardSigmoid */
    {20,2021,22,STANDARD,{48,1,1},{49,1,1},6,2}, /* HardSigmoid */
    {20,2033,14,STANDARD,{0,1,1},{1,1,1},1,0}, /* HardSwish */
    {20,2033,22,STANDARD,{48,1,1},{49,1,1},1,0}, /* HardSwish */
    {20,2043,1,STANDARD,{6,1,1},{7,1,1},86,1}, /* Hardmax */
    {20,2043,11,STANDARD,{6,1,1},{7,1,1},86,1}, /* Hardmax */
    {20,2043,13,STANDARD,{8,1,1},{9,1,1},86,1}, /* Hardmax */
    {20,2051,1,STANDARD,{197,1,1},{145,1,1},1,0}, /* Identity */
    {20,2051,13,STANDARD,{198,1,1},{142,1,1},1,0}, /* Identity */
    {20,2051,14,STANDARD,{315,1,1},{316,1,1},1,0}, /* Identity */
    {20,2051,16,STANDARD,{317,1,1},{318,1,1},1,0}, /* Identity */
    {20,2051,19,STANDARD,{319,1,1},{320,1,1},1,0}, /* Identity */
    {20,2051,21,STANDARD,{321,1,1},{322,1,1},1,0}, /* Identity */
    {20,2051,23,STANDARD,{323,1,1},{324,1,1},1,0}, /* Identity */
    {20,2051,24,STANDARD,{325,1,1},{326,1,1},1,0}, /* Identity */
    {20,2051,25,STANDARD,{327,1,1},{328,1,1},1,0}, /* Identity */
    {20,2097,1,STANDARD,{329,1,1},{330,1,1},205,2}, /* If */
    {20,2097,11,STANDARD,{329,1,1},{330,1,1},205,2}, /* If */
    {20,2097,13,STANDARD,{329,1,1},{331,1,1},205,2}, /* If */
    {20,2097,16,STANDARD,{329,1,1},{332,1,1},205,2}, /* If */
    {20,2097,19,STANDARD,{329,1,1},{333,1,1},205,2}, /* If */
    {20,2097,21,STANDARD,{329,1,1},{334,1,1},205,2}, /* If */
    {20,2097,23,STANDARD,{329,1,1},{335,1,1},205,2}, /* If */
    {20,2097,24,STANDARD,{329,1,1},{336,1,1},205,2}, /* If */
    {20,2097,25,STANDARD,{329,1,1},{337,1,1},205,2}, /* If */
    {20,2134,20,STANDARD,{338,1,1},{339,1,1},207,1}, /* ImageDecoder */
    {20,2147,1,EXTENSION,{6,1,1},{7,1,1},208,2}, /* ImageScaler */
    {20,2159,1,STANDARD,{340,3,3},{7,1,1},210,2}, /* InstanceNormalization */
    {20,2159,6,STANDARD,{340,3,3},{7,1,1},212,1}, /* InstanceNormalization */
    {20,2159,22,STANDARD,{343,3,3},{9,1,1},212,1}, /* InstanceNormalization */
    {20,2213,10,STANDARD,{346,1,1},{347,1,1},213,2}, /* IsInf */
    {20,2213,20,STANDARD,{348,1,1},{347,1,1},213,2}, /* IsInf */
    {20,2219,9,STANDARD,{0,1,1},{347,1,1},1,0}, /* IsNaN */
    {20,2219,13,STANDARD,{48,1,1},{347,1,1},1,0}, /* IsNaN */
    {20,2219,20,STANDARD,{348,1,1},{347,1,1},1,0}, /* IsNaN */
    {20,2225,1,STANDARD,{0,1,1},{1,1,1},215,4}, /* LRN */
    {20,2225,13,STANDARD,{48,1,1},{49,1,1},215,4}, /* LRN */
    {20,2258,1,STANDARD,{349,8,3},{357,3,0},219,8}, /* LSTM */
    {20,2258,7,STANDARD,{349,8,3},{357,3,0},227,7}, /* LSTM */
    {20,2258,14,STANDARD,{349,8,3},{357,3,0},234,8}, /* LSTM */
    {20,2258,22,STANDARD,{360,8,3},{368,3,0},234,8}, /* LSTM */
    {20,2284,1,EXTENSION,{371,3,2},{374,3,1},242,3}, /* LayerNormalization */
    {20,2284,17,STANDARD,{377,3,2},{380,3,1},242,3}, /* LayerNormalization */
    {20,2303,1,STANDARD,{0,1,1},{1,1,1},147,2}, /* LeakyRelu */
    {20,2303,6,STANDARD,{0,1,1},{1,1,1},76,1}, /* LeakyRelu */
    {20,2303,16,STANDARD,{48,1,1},{49,1,1},76,1}, /* LeakyRelu */
    {20,2313,1,STANDARD,{10,2,2},{27,1,1},4,2}, /* Less */
    {20,2313,7,STANDARD,{10,2,2},{27,1,1},1,0}, /* Less */
    {20,2313,9,STANDARD,{304,2,2},{27,1,1},1,0}, /* Less */
    {20,2313,13,STANDARD,{19,2,2},{27,1,1},1,0}, /* Less */
    {20,2318,12,STANDARD,{304,2,2},{27,1,1},1,0}, /* LessOrEqual */
    {20,2318,16,STANDARD,{19,2,2},{27,1,1},1,0}, /* LessOrEqual */
    {20,2369,27,STANDARD,{383,6,3},{389,2,2},245,5}, /* LinearAttention */
    {20,2385,1,STANDARD,{6,1,1},{7,1,1},0,1}, /* Log */
    {20,2385,6,STANDARD,{6,1,1},{7,1,1},1,0}, /* Log */
    {20,2385,13,STANDARD,{8,1,1},{9,1,1},1,0}, /* Log */
    {20,2389,1,STANDARD,{6,1,1},{7,1,1},86,1}, /* LogSoftmax */
    {20,2389,11,STANDARD,{6,1,1},{7,1,1},86,1}, /* LogSoftmax */
    {20,2389,13,STANDARD,{8,1,1},{9,1,1},86,1}, /* LogSoftmax */
    {20,2442,1,STANDARD,{391,3,3},{394,1,1},250,1}, /* Loop */
    {20,2442,11,STANDARD,{391,3,2},{394,1,1},250,1}, /* Loop */
    {20,2442,13,STANDARD,{395,3,2},{398,1,1},250,1}, /* Loop */
    {20,2442,16,STANDARD,{399,3,2},{402,1,1},250,1}, /* Loop */
    {20,2442,19,STANDARD,{403,3,2},{406,1,1},250,1}, /* Loop */
    {20,2442,21,STANDARD,{407,3,2},{410,1,1},250,1}, /* Loop */
    {20,2442,23,STANDARD,{411,3,2},{414,1,1},250,1}, /* Loop */
    {20,2442,24,STANDARD,{415,3,2},{418,1,1},250,1}, /* Loop */
    {20,2442,25,STANDARD,{419,3,2},{422,1,1},250,1}, /* Loop */
    {20,2447,1,STANDARD,{6,1,1},{7,1,1},251,2}, /* LpNormalization */
    {20,2447,22,STANDARD,{8,1,1},{9,1,1},251,2}, /* LpNormalization */
    {20,2463,1,STANDARD,{0,1,1},{1,1,1},253,5}, /* LpPool */
    {20,2463,2,STANDARD,{0,1,1},{1,1,1},258,5}, /* LpPool */
    {20,2463,11,STANDARD,{0,1,1},{1,1,1},258,5}, /* LpPool */
    {20,2463,18,STANDARD,{0,1,1},{1,1,1},263,7}, /* LpPool */
    {20,2463,22,STANDARD,{48,1,1},{49,1,1},263,7}, /* LpPool */
    {20,2470,1,STANDARD,{10,2,2},{1,1,1},1,0}, /* MatMul */
    {20,2470,9,STANDARD,{13,2,2},{296,1,1},1,0}, /* MatMul */
    {20,2470,13,STANDARD,{16,2,2},{303,1,1},1,0}, /* MatMul */
    {20,2503,10,STANDARD,{423,4,2},{427,1,1},1,0}, /* MatMulInteger */
    {20,2524,1,STANDARD,{428,1,1},{429,1,1},0,1}, /* Max */
    {20,2524,6,STANDARD,{428,1,1},{429,1,1},1,0}, /* Max */
    {20,2524,8,STANDARD,{428,1,1},{429,1,1},1,0}, /* Max */
    {20,2524,12,STANDARD,{430,1,1},{431,1,1},1,0}, /* Max */
    {20,2524,13,STANDARD,{432,1,1},{433,1,1},1,0}, /* Max */
    {20,2528,1,STANDARD,{0,1,1},{1,1,1},21,4}, /* MaxPool */
    {20,2528,8,STANDARD,{0,1,1},{434,2,1},270,5}, /* MaxPool */
    {20,2528,10,STANDARD,{0,1,1},{434,2,1},275,7}, /* MaxPool */
    {20,2528,11,STANDARD,{0,1,1},{434,2,1},275,7}, /* MaxPool */
    {20,2528,12,STANDARD,{436,1,1},{437,2,1},275,7}, /* MaxPool */
    {20,2528,22,STANDARD,{439,1,1},{440,2,1},275,7}, /* MaxPool */
    {20,2590,1,STANDARD,{442,2,2},{1,1,1},282,2}, /* MaxRoiPool */
    {20,2590,22,STANDARD,{444,2,2},{49,1,1},282,2}, /* MaxRoiPool */
    {20,2603,9,STANDARD,{446,3,2},{7,1,1},284,3}, /* MaxUnpool */
    {20,2603,11,STANDARD,{446,3,2},{7,1,1},284,3}, /* MaxUnpool */
    {20,2603,22,STANDARD,{449,3,2},{9,1,1},284,3}, /* MaxUnpool */
    {20,2269,1,STANDARD,{428,1,1},{452,1,1},0,1}, /* Mean */
    {20,2269,6,STANDARD,{428,1,1},{452,1,1},1,0}, /* Mean */
    {20,2269,8,STANDARD,{428,1,1},{452,1,1},1,0}, /* Mean */
    {20,2269,13,STANDARD,{453,1,1},{454,1,1},1,0}, /* Mean */
    {20,2613,9,STANDARD,{0,1,1},{1,1,1},77,1}, /* MeanVarianceNormalization */
    {20,2613,13,STANDARD,{48,1,1},{49,1,1},77,1}, /* MeanVarianceNormalization */
    {20,2698,17,STANDARD,{455,5,5},{460,1,1},287,1}, /* MelWeightMatrix */
    {20,2714,1,STANDARD,{428,1,1},{461,1,1},0,1}, /* Min */
    {20,2714,6,STANDARD,{428,1,1},{461,1,1},1,0}, /* Min */
    {20,2714,8,STANDARD,{428,1,1},{461,1,1},1,0}, /* Min */
    {20,2714,12,STANDARD,{430,1,1},{462,1,1},1,0}, /* Min */
    {20,2714,13,STANDARD,{432,1,1},{463,1,1},1,0}, /* Min */
    {20,2718,18,STANDARD,{0,1,1},{1,1,1},1,0}, /* Mish */
    {20,2718,22,STANDARD,{48,1,1},{49,1,1},1,0}, /* Mish */
    {20,2728,10,STANDARD,{304,2,2},{464,1,1},288,1}, /* Mod */
    {20,2728,13,STANDARD,{19,2,2},{21,1,1},288,1}, /* Mod */
    {20,2732,1,STANDARD,{10,2,2},{12,1,1},1,3}, /* Mul */
    {20,2732,6,STANDARD,{13,2,2},{15,1,1},4,2}, /* Mul */
    {20,2732,7,STANDARD,{13,2,2},{15,1,1},1,0}, /* Mul */
    {20,2732,13,STANDARD,{16,2,2},{18,1,1},1,0}, /* Mul */
    {20,2732,14,STANDARD,{19,2,2},{21,1,1},1,0}, /* Mul */
    {20,2748,7,STANDARD,{6,1,1},{465,1,1},289,3}, /* Multinomial */
    {20,2748,22,STANDARD,{8,1,1},{465,1,1},289,3}, /* Multinomial */
    {20,2760,1,STANDARD,{0,1,1},{1,1,1},0,1}, /* Neg */
    {20,2760,6,STANDARD,{466,1,1},{467,1,1},1,0}, /* Neg */
    {20,2760,13,STANDARD,{468,1,1},{469,1,1},1,0}, /* Neg */
    {20,2799,12,STANDARD,{470,3,2},{473,1,1},292,2}, /* NegativeLogLikelihoodLoss */
    {20,2799,13,STANDARD,{470,3,2},{473,1,1},292,2}, /* NegativeLogLikelihoodLoss */
    {20,2799,22,STANDARD,{474,3,2},{477,1,1},292,2}, /* NegativeLogLikelihoodLoss */
    {20,2929,10,STANDARD,{478,5,2},{483,1,1},294,1}, /* NonMaxSuppression */
    {20,2929,11,STANDARD,{478,5,2},{483,1,1},294,1}, /* NonMaxSuppression */
    {20,2947,9,STANDARD,{484,1,1},{485,1,1},1,0}, /* NonZero */
    {20,2947,13,STANDARD,{486,1,1},{485,1,1},1,0}, /* NonZero */
    {20,2955,1,STANDARD,{487,1,1},{488,1,1},1,0}, /* Not */
    {20,2972,9,STANDARD,{489,3,3},{492,1,1},86,1}, /* OneHot */
    {20,2972,11,STANDARD,{489,3,3},{492,1,1},86,1}, /* OneHot */
    {20,2984,15,STANDARD,{493,1,0},{494,1,1},295,1}, /* Optional */
    {20,2993,15,STANDARD,{495,1,1},{496,1,1},1,0}, /* OptionalGetElement */
    {20,2993,18,STANDARD,{497,1,1},{496,1,1},1,0}, /* OptionalGetElement */
    {20,3012,15,STANDARD,{495,1,1},{498,1,1},1,0}, /* OptionalHasElement */
    {20,3012,18,STANDARD,{499,1,0},{498,1,1},1,0}, /* OptionalHasElement */
    {20,3031,1,STANDARD,{25,2,2},{27,1,1},4,2}, /* Or */
    {20,3031,7,STANDARD,{25,2,2},{27,1,1},1,0}, /* Or */
    {20,3040,1,STANDARD,{500,2,2},{1,1,1},0,1}, /* PRelu */
    {20,3040,6,STANDARD,{500,2,2},{1,1,1},1,0}, /* PRelu */
    {20,3040,7,STANDARD,{500,2,2},{1,1,1},1,0}, /* PRelu */
    {20,3040,9,STANDARD,{502,2,2},{296,1,1},1,0}, /* PRelu */
    {20,3040,16,STANDARD,{504,2,2},{303,1,1},1,0}, /* PRelu */
    {20,3055,1,STANDARD,{220,1,1},{7,1,1},296,3}, /* Pad */
    {20,3055,2,STANDARD,{220,1,1},{7,1,1},299,3}, /* Pad */
    {20,3055,11,STANDARD,{506,3,2},{134,1,1},302,1}, /* Pad */
    {20,3055,13,STANDARD,{509,3,2},{142,1,1},302,1}, /* Pad */
    {20,3055,18,STANDARD,{512,4,2},{142,1,1},302,1}, /* Pad */
    {20,3055,19,STANDARD,{512,4,2},{142,1,1},302,1}, /* Pad */
    {20,3055,21,STANDARD,{516,4,2},{155,1,1},302,1}, /* Pad */
    {20,3055,23,STANDARD,{520,4,2},{156,1,1},302,1}, /* Pad */
    {20,3055,24,STANDARD,{524,4,2},{157,1,1},302,1}, /* Pad */
    {20,3055,25,STANDARD,{528,4,2},{158,1,1},302,1}, /* Pad */
    {20,3074,1,EXTENSION,{0,1,1},{1,1,1},6,2}, /* ParametricSoftplus */
    {20,3093,1,STANDARD,{532,2,2},{534,1,1},4,2}, /* Pow */
    {20,3093,7,STANDARD,{532,2,2},{534,1,1},1,0}, /* Pow */
    {20,3093,12,STANDARD,{535,2,2},{537,1,1},1,0}, /* Pow */
    {20,3093,13,STANDARD,{538,2,2},{540,1,1},1,0}, /* Pow */
    {20,3093,15,STANDARD,{541,2,2},{540,1,1},1,0}, /* Pow */
    {20,3105,10,STANDARD,{543,9,8},{552,1,1},102,6}, /* QLinearConv */
    {20,3137,10,STANDARD,{553,8,8},{552,1,1},1,0}, /* QLinearMatMul */
    {20,3137,21,STANDARD,{561,8,8},{569,1,1},1,0}, /* QLinearMatMul */
    {20,3151,10,STANDARD,{570,3,2},{573,1,1},1,0}, /* QuantizeLinear */
    {20,3151,13,STANDARD,{570,3,2},{573,1,1},86,1}, /* QuantizeLinear */
    {20,3151,19,STANDARD,{574,3,2},{577,1,1},303,2}, /* QuantizeLinear */
    {20,3151,21,STANDARD,{578,3,2},{581,1,1},305,4}, /* QuantizeLinear */
    {20,3151,23,STANDARD,{582,3,2},{585,1,1},309,5}, /* QuantizeLinear */
    {20,3151,24,STANDARD,{586,3,2},{585,1,1},309,5}, /* QuantizeLinear */
    {20,3151,25,STANDARD,{589,3,2},{592,1,1},309,5}, /* QuantizeLinear */
    {20,3176,23,STANDARD,{593,2,2},{595,1,1},242,3}, /* RMSNormalization */
    {20,3193,1,STANDARD,{264,6,3},{272,2,0},151,7}, /* RNN */
    {20,3193,7,STANDARD,{264,6,3},{272,2,0},314,6}, /* RNN */
    {20,3193,14,STANDARD,{264,6,3},{272,2,0},320,7}, /* RNN */
    {20,3193,22,STANDARD,{274,6,3},{280,2,0},320,7}, /* RNN */
    {20,3197,1,STANDARD,{154,0,0},{7,1,1},327,5}, /* RandomNormal */
    {20,3197,22,STANDARD,{154,0,0},{9,1,1},327,5}, /* RandomNormal */
    {20,3210,1,STANDARD,{197,1,1},{596,1,1},332,4}, /* RandomNormalLike */
    {20,3210,22,STANDARD,{198,1,1},{597,1,1},332,4}, /* RandomNormalLike */
    {20,3236,1,STANDARD,{154,0,0},{7,1,1},336,5}, /* RandomUniform */
    {20,3236,22,STANDARD,{154,0,0},{9,1,1},336,5}, /* RandomUniform */
    {20,3250,1,STANDARD,{197,1,1},{596,1,1},341,4}, /* RandomUniformLike */
    {20,3250,22,STANDARD,{198,1,1},{597,1,1},341,4}, /* RandomUniformLike */
    {20,3286,11,STANDARD,{598,3,3},{601,1,1},1,0}, /* Range */
    {20,3286,27,STANDARD,{602,3,3},{605,1,1},345,1}, /* Range */
    {20,3292,1,STANDARD,{0,1,1},{1,1,1},0,1}, /* Reciprocal */
    {20,3292,6,STANDARD,{0,1,1},{1,1,1},1,0}, /* Reciprocal */
    {20,3292,13,STANDARD,{48,1,1},{49,1,1},1,0}, /* Reciprocal */
    {20,3303,1,STANDARD,{606,1,1},{607,1,1},346,2}, /* ReduceL1 */
    {20,3303,11,STANDARD,{606,1,1},{607,1,1},346,2}, /* ReduceL1 */
    {20,3303,13,STANDARD,{608,1,1},{609,1,1},346,2}, /* ReduceL1 */
    {20,3303,18,STANDARD,{610,2,1},{609,1,1},348,2}, /* ReduceL1 */
    {20,3333,1,STANDARD,{606,1,1},{607,1,1},346,2}, /* ReduceL2 */
    {20,3333,11,STANDARD,{606,1,1},{607,1,1},346,2}, /* ReduceL2 */
    {20,3333,13,STANDARD,{608,1,1},{609,1,1},346,2}, /* ReduceL2 */
    {20,3333,18,STANDARD,{610,2,1},{609,1,1},348,2}, /* ReduceL2 */
    {20,3342,1,STANDARD,{606,1,1},{607,1,1},346,2}, /* ReduceLogSum */
    {20,3342,11,STANDARD,{606,1,1},{607,1,1},346,2}, /* ReduceLogSum */
    {20,3342,13,STANDARD,{608,1,1},{609,1,1},346,2}, /* ReduceLogSum */
    {20,3342,18,STANDARD,{610,2,1},{609,1,1},348,2}, /* ReduceLogSum */
    {20,3355,1,STANDARD,{606,1,1},{607,1,1},346,2}, /* ReduceLogSumExp */
    {20,3355,11,STANDARD,{606,1,1},{607,1,1},346,2}, /* ReduceLogSumExp */
    {20,3355,13,STANDARD,{608,1,1},{609,1,1},346,2}, /* ReduceLogSumExp */
    {20,3355,18,STANDARD,{610,2,1},{609,1,1},348,2}, /* ReduceLogSumExp */
    {20,3371,1,STANDARD,{606,1,1},{607,1,1},346,2}, /* ReduceMax */
    {20,3371,11,STANDARD,{606,1,1},{607,1,1},346,2}, /* ReduceMax */
    {20,3371,12,STANDARD,{612,1,1},{613,1,1},346,2}, /* ReduceMax */
    {20,3371,13,STANDARD,{614,1,1},{615,1,1},346,2}, /* ReduceMax */
    {20,3371,18,STANDARD,{616,2,1},{615,1,1},348,2}, /* ReduceMax */
    {20,3371,20,STANDARD,{618,2,1},{620,1,1},348,2}, /* ReduceMax */
    {20,3381,1,STANDARD,{606,1,1},{607,1,1},346,2}, /* ReduceMean */
    {20,3381,11,STANDARD,{606,1,1},{607,1,1},346,2}, /* ReduceMean */
    {20,3381,13,STANDARD,{608,1,1},{609,1,1},346,2}, /* ReduceMean */
    {20,3381,18,STANDARD,{610,2,1},{609,1,1},348,2}, /* ReduceMean */
    {20,3392,1,STANDARD,{606,1,1},{607,1,1},346,2}, /* ReduceMin */
    {20,3392,11,STANDARD,{606,1,1},{607,1,1},346,2}, /* ReduceMin */
    {20,3392,12,STANDARD,{612,1,1},{613,1,1},346,2}, /* ReduceMin */
    {20,3392,13,STANDARD,{614,1,1},{615,1,1},346,2}, /* ReduceMin */
    {20,3392,18,STANDARD,{616,2,1},{615,1,1},348,2}, /* ReduceMin */
    {20,3392,20,STANDARD,{618,2,1},{620,1,1},348,2}, /* ReduceMin */
    {20,3402,1,STANDARD,{606,1,1},{607,1,1},346,2}, /* ReduceProd */
    {20,3402,11,STANDARD,{606,1,1},{607,1,1},346,2}, /* ReduceProd */
    {20,3402,13,STANDARD,{608,1,1},{609,1,1},346,2}, /* ReduceProd */
    {20,3402,18,STANDARD,{610,2,1},{609,1,1},348,2}, /* ReduceProd */
    {20,3413,1,STANDARD,{606,1,1},{607,1,1},346,2}, /* ReduceSum */
    {20,3413,11,STANDARD,{606,1,1},{607,1,1},346,2}, /* ReduceSum */
    {20,3413,13,STANDARD,{610,2,1},{609,1,1},348,2}, /* ReduceSum */
    {20,3423,1,STANDARD,{606,1,1},{607,1,1},346,2}, /* ReduceSumSquare */
    {20,3423,11,STANDARD,{606,1,1},{607,1,1},346,2}, /* ReduceSumSquare */
    {20,3423,13,STANDARD,{608,1,1},{609,1,1},346,2}, /* ReduceSumSquare */
    {20,3423,18,STANDARD,{610,2,1},{609,1,1},348,2}, /* ReduceSumSquare */
    {20,3447,20,STANDARD,{621,1,1},{347,1,1},350,1}, /* RegexFullMatch */
    {20,3462,1,STANDARD,{0,1,1},{1,1,1},0,1}, /* Relu */
    {20,3462,6,STANDARD,{0,1,1},{1,1,1},1,0}, /* Relu */
    {20,3462,13,STANDARD,{48,1,1},{49,1,1},1,0}, /* Relu */
    {20,3462,14,STANDARD,{468,1,1},{469,1,1},1,0}, /* Relu */
    {20,3476,1,STANDARD,{220,1,1},{622,1,1},351,2}, /* Reshape */
    {20,3476,5,STANDARD,{623,2,2},{625,1,1},1,0}, /* Reshape */
    {20,3476,13,STANDARD,{626,2,2},{628,1,1},1,0}, /* Reshape */
    {20,3476,14,STANDARD,{626,2,2},{628,1,1},353,1}, /* Reshape */
    {20,3476,19,STANDARD,{629,2,2},{631,1,1},353,1}, /* Reshape */
    {20,3476,21,STANDARD,{632,2,2},{634,1,1},353,1}, /* Reshape */
    {20,3476,23,STANDARD,{635,2,2},{637,1,1},353,1}, /* Reshape */
    {20,3476,24,STANDARD,{638,2,2},{640,1,1},353,1}, /* Reshape */
    {20,3476,25,STANDARD,{641,2,2},{643,1,1},353,1}, /* Reshape */
    {20,3501,10,STANDARD,{644,2,2},{308,1,1},302,1}, /* Resize */
    {20,3501,11,STANDARD,{646,4,3},{308,1,1},354,6}, /* Resize */
    {20,3501,13,STANDARD,{650,4,1},{311,1,1},354,6}, /* Resize */
    {20,3501,18,STANDARD,{650,4,1},{311,1,1},360,9}, /* Resize */
    {20,3501,19,STANDARD,{650,4,1},{311,1,1},360,9}, /* Resize */
    {20,3668,10,STANDARD,{654,2,2},{308,1,1},369,2}, /* ReverseSequence */
    {20,3740,10,STANDARD,{656,3,3},{1,1,1},371,5}, /* RoiAlign */
    {20,3740,16,STANDARD,{656,3,3},{1,1,1},376,6}, /* RoiAlign */
    {20,3740,22,STANDARD,{659,3,3},{49,1,1},376,6}, /* RoiAlign */
    {20,3825,23,STANDARD,{662,4,3},{666,1,1},382,3}, /* RotaryEmbedding */
    {20,3841,11,STANDARD,{0,1,1},{1,1,1},1,0}, /* Round */
    {20,3841,22,STANDARD,{48,1,1},{49,1,1},1,0}, /* Round */
    {20,3885,17,STANDARD,{667,4,2},{9,1,1},385,1}, /* STFT */
    {20,3890,1,EXTENSION,{6,1,1},{7,1,1},6,2}, /* ScaledTanh */
    {20,3987,8,STANDARD,{671,2,2},{673,1,1},386,3}, /* Scan */
    {20,3987,9,STANDARD,{674,1,1},{673,1,1},389,6}, /* Scan */
    {20,3987,11,STANDARD,{674,1,1},{673,1,1},389,6}, /* Scan */
    {20,3987,16,STANDARD,{675,1,1},{676,1,1},389,6}, /* Scan */
    {20,3987,19,STANDARD,{677,1,1},{678,1,1},389,6}, /* Scan */
    {20,3987,21,STANDARD,{679,1,1},{680,1,1},389,6}, /* Scan */
    {20,3987,23,STANDARD,{681,1,1},{682,1,1},389,6}, /* Scan */
    {20,3987,24,STANDARD,{683,1,1},{684,1,1},389,6}, /* Scan */
    {20,3987,25,STANDARD,{685,1,1},{686,1,1},389,6}, /* Scan */
    {20,4078,9,STANDARD,{687,3,3},{145,1,1},86,1}, /* Scatter */
    {20,4078,11,DEPRECATED,{687,3,3},{145,1,1},86,1}, /* Scatter */
    {20,4086,11,STANDARD,{687,3,3},{145,1,1},86,1}, /* ScatterElements */
    {20,4086,13,STANDARD,{690,3,3},{142,1,1},86,1}, /* ScatterElements */
    {20,4086,16,STANDARD,{690,3,3},{142,1,1},395,2}, /* ScatterElements */
    {20,4086,18,STANDARD,{690,3,3},{142,1,1},395,2}, /* ScatterElements */
    {20,4102,11,STANDARD,{693,3,3},{145,1,1},1,0}, /* ScatterND */
    {20,4102,13,STANDARD,{696,3,3},{142,1,1},1,0}, /* ScatterND */
    {20,4102,16,STANDARD,{696,3,3},{142,1,1},397,1}, /* ScatterND */
    {20,4102,18,STANDARD,{696,3,3},{142,1,1},397,1}, /* ScatterND */
    {20,4118,1,STANDARD,{0,1,1},{1,1,1},398,3}, /* Selu */
    {20,4118,6,STANDARD,{0,1,1},{1,1,1},401,2}, /* Selu */
    {20,4118,22,STANDARD,{48,1,1},{49,1,1},401,2}, /* Selu */
    {20,4139,11,STANDARD,{699,2,2},{701,1,1},1,0}, /* SequenceAt */
    {20,4150,11,STANDARD,{148,1,1},{702,1,1},1,0}, /* SequenceConstruct */
    {20,4168,11,STANDARD,{154,0,0},{703,1,1},403,1}, /* SequenceEmpty */
    {20,4182,11,STANDARD,{704,2,1},{706,1,1},1,0}, /* SequenceErase */
    {20,4196,11,STANDARD,{707,3,2},{706,1,1},1,0}, /* SequenceInsert */
    {20,4218,11,STANDARD,{152,1,1},{710,1,1},1,0}, /* SequenceLength */
    {20,4264,17,STANDARD,{711,2,1},{713,1,1},250,1}, /* SequenceMap */
    {20,4276,1,STANDARD,{714,1,1},{715,1,1},1,0}, /* Shape */
    {20,4276,13,STANDARD,{716,1,1},{715,1,1},1,0}, /* Shape */
    {20,4276,15,STANDARD,{716,1,1},{715,1,1},404,2}, /* Shape */
    {20,4276,19,STANDARD,{717,1,1},{715,1,1},404,2}, /* Shape */
    {20,4276,21,STANDARD,{718,1,1},{715,1,1},404,2}, /* Shape */
    {20,4276,23,STANDARD,{719,1,1},{715,1,1},404,2}, /* Shape */
    {20,4276,24,STANDARD,{720,1,1},{715,1,1},404,2}, /* Shape */
    {20,4276,25,STANDARD,{721,1,1},{715,1,1},404,2}, /* Shape */
    {20,4292,9,STANDARD,{254,1,1},{134,1,1},406,2}, /* Shrink */
    {20,4299,1,STANDARD,{0,1,1},{1,1,1},0,1}, /* Sigmoid */
    {20,4299,6,STANDARD,{0,1,1},{1,1,1},1,0}, /* Sigmoid */
    {20,4299,13,STANDARD,{48,1,1},{49,1,1},1,0}, /* Sigmoid */
    {20,4307,9,STANDARD,{254,1,1},{134,1,1},1,0}, /* Sign */
    {20,4307,13,STANDARD,{722,1,1},{138,1,1},1,0}, /* Sign */
    {20,4324,1,EXTENSION,{593,2,2},{723,2,1},242,3}, /* SimplifiedLayerNormalization */
    {20,4353,7,STANDARD,{6,1,1},{7,1,1},1,0}, /* Sin */
    {20,4353,22,STANDARD,{8,1,1},{9,1,1},1,0}, /* Sin */
    {20,4357,9,STANDARD,{6,1,1},{7,1,1},1,0}, /* Sinh */
    {20,4357,22,STANDARD,{8,1,1},{9,1,1},1,0}, /* Sinh */
    {20,4362,1,STANDARD,{714,1,1},{725,1,1},1,0}, /* Size */
    {20,4362,13,STANDARD,{716,1,1},{725,1,1},1,0}, /* Size */
    {20,4362,19,STANDARD,{717,1,1},{725,1,1},1,0}, /* Size */
    {20,4362,21,STANDARD,{718,1,1},{725,1,1},1,0}, /* Size */
    {20,4362,23,STANDARD,{719,1,1},{725,1,1},1,0}, /* Size */
    {20,4362,24,STANDARD,{720,1,1},{725,1,1},1,0}, /* Size */
    {20,4362,25,STANDARD,{721,1,1},{725,1,1},1,0}, /* Size */
    {20,4379,1,STANDARD,{714,1,1},{145,1,1},408,3}, /* Slice */
    {20,4379,10,STANDARD,{726,5,3},{145,1,1},1,0}, /* Slice */
    {20,4379,11,STANDARD,{726,5,3},{145,1,1},1,0}, /* Slice */
    {20,4379,13,STANDARD,{731,5,3},{142,1,1},1,0}, /* Slice */
    {20,4391,1,STANDARD,{6,1,1},{7,1,1},86,1}, /* Softmax */
    {20,4391,11,STANDARD,{6,1,1},{7,1,1},86,1}, /* Softmax */
    {20,4391,13,STANDARD,{8,1,1},{9,1,1},86,1}, /* Softmax */
    {20,4423,12,STANDARD,{736,3,2},{739,2,1},292,2}, /* SoftmaxCrossEntropyLoss */
    {20,4423,13,STANDARD,{741,3,2},{744,2,1},292,2}, /* SoftmaxCrossEntropyLoss */
    {20,4447,1,STANDARD,{0,1,1},{1,1,1},1,0}, /* Softplus */
    {20,4447,22,STANDARD,{48,1,1},{49,1,1},1,0}, /* Softplus */
    {20,4456,1,STANDARD,{6,1,1},{7,1,1},1,0}, /* Softsign */
    {20,4456,22,STANDARD,{8,1,1},{9,1,1},1,0}, /* Softsign */
    {20,4465,1,STANDARD,{197,1,1},{145,1,1},131,1}, /* SpaceToDepth */
    {20,4465,13,STANDARD,{198,1,1},{142,1,1},131,1}, /* SpaceToDepth */
    {20,4495,1,STANDARD,{746,2,1},{748,1,1},411,2}, /* Split */
    {20,4495,2,STANDARD,{197,1,1},{749,1,1},411,2}, /* Split */
    {20,4495,11,STANDARD,{197,1,1},{749,1,1},411,2}, /* Split */
    {20,4495,13,STANDARD,{750,2,1},{752,1,1},86,1}, /* Split */
    {20,4495,18,STANDARD,{750,2,1},{752,1,1},413,2}, /* Split */
    {20,4513,11,STANDARD,{753,2,1},{755,1,1},9,2}, /* SplitToSequence */
    {20,4513,24,STANDARD,{756,2,1},{758,1,1},9,2}, /* SplitToSequence */
    {20,4529,1,STANDARD,{0,1,1},{1,1,1},0,1}, /* Sqrt */
    {20,4529,6,STANDARD,{0,1,1},{1,1,1},1,0}, /* Sqrt */
    {20,4529,13,STANDARD,{48,1,1},{49,1,1},1,0}, /* Sqrt */
    {20,4543,1,STANDARD,{714,1,1},{759,1,1},77,1}, /* Squeeze */
    {20,4543,11,STANDARD,{714,1,1},{759,1,1},77,1}, /* Squeeze */
    {20,4543,13,STANDARD,{760,2,1},{762,1,1},1,0}, /* Squeeze */
    {20,4543,21,STANDARD,{763,2,1},{765,1,1},1,0}, /* Squeeze */
    {20,4543,23,STANDARD,{766,2,1},{768,1,1},1,0}, /* Squeeze */
    {20,4543,24,STANDARD,{769,2,1},{771,1,1},1,0}, /* Squeeze */
    {20,4543,25,STANDARD,{772,2,1},{774,1,1},1,0}, /* Squeeze */
    {20,4551,20,STANDARD,{775,2,2},{777,1,1},1,0}, /* StringConcat */
    {20,4618,10,STANDARD,{778,1,1},{779,1,1},415,4}, /* StringNormalizer */
    {20,4654,20,STANDARD,{621,1,1},{780,2,2},419,2}, /* StringSplit */
    {20,4666,1,STANDARD,{10,2,2},{12,1,1},1,3}, /* Sub */
    {20,4666,6,STANDARD,{13,2,2},{15,1,1},4,2}, /* Sub */
    {20,4666,7,STANDARD,{13,2,2},{15,1,1},1,0}, /* Sub */
    {20,4666,13,STANDARD,{16,2,2},{18,1,1},1,0}, /* Sub */
    {20,4666,14,STANDARD,{19,2,2},{21,1,1},1,0}, /* Sub */
    {20,4674,1,STANDARD,{428,1,1},{782,1,1},0,1}, /* Sum */
    {20,4674,6,STANDARD,{428,1,1},{782,1,1},1,0}, /* Sum */
    {20,4674,8,STANDARD,{428,1,1},{782,1,1},1,0}, /* Sum */
    {20,4674,13,STANDARD,{453,1,1},{783,1,1},1,0}, /* Sum */
    {20,4678,24,STANDARD,{48,1,1},{49,1,1},76,1}, /* Swish */
    {20,4684,7,STANDARD,{6,1,1},{7,1,1},1,0}, /* Tan */
    {20,4684,22,STANDARD,{8,1,1},{9,1,1},1,0}, /* Tan */
    {20,4688,1,STANDARD,{6,1,1},{7,1,1},0,1}, /* Tanh */
    {20,4688,6,STANDARD,{6,1,1},{7,1,1},1,0}, /* Tanh */
    {20,4688,13,STANDARD,{8,1,1},{9,1,1},1,0}, /* Tanh */
    {20,4739,24,STANDARD,{784,3,2},{787,1,1},421,2}, /* TensorScatter */
    {20,4852,9,STANDARD,{788,1,1},{789,1,1},423,9}, /* TfIdfVectorizer */
    {20,4868,1,EXTENSION,{0,1,1},{1,1,1},76,1}, /* ThresholdedRelu */
    {20,4868,10,STANDARD,{0,1,1},{1,1,1},76,1}, /* ThresholdedRelu */
    {20,4868,22,STANDARD,{48,1,1},{49,1,1},76,1}, /* ThresholdedRelu */
    {20,4890,1,STANDARD,{790,3,3},{7,1,1},1,0}, /* Tile */
    {20,4890,6,STANDARD,{793,2,2},{145,1,1},1,0}, /* Tile */
    {20,4890,13,STANDARD,{795,2,2},{142,1,1},1,0}, /* Tile */
    {20,4910,1,STANDARD,{0,1,1},{797,2,2},432,2}, /* TopK */
    {20,4910,10,STANDARD,{799,2,2},{797,2,2},86,1}, /* TopK */
    {20,4910,11,STANDARD,{801,2,2},{803,2,2},434,3}, /* TopK */
    {20,4910,24,STANDARD,{805,2,2},{807,2,2},434,3}, /* TopK */
    {20,4946,1,STANDARD,{714,1,1},{809,1,1},437,1}, /* Transpose */
    {20,4946,13,STANDARD,{716,1,1},{810,1,1},437,1}, /* Transpose */
    {20,4946,21,STANDARD,{718,1,1},{811,1,1},437,1}, /* Transpose */
    {20,4946,23,STANDARD,{719,1,1},{812,1,1},437,1}, /* Transpose */
    {20,4946,24,STANDARD,{720,1,1},{813,1,1},437,1}, /* Transpose */
    {20,4946,25,STANDARD,{721,1,1},{814,1,1},437,1}, /* Transpose */
    {20,4962,14,STANDARD,{815,2,1},{142,1,1},438,1}, /* Trilu */
    {20,4991,11,STANDARD,{484,1,1},{817,4,1},439,2}, /* Unique */
    {20,5007,1,STANDARD,{714,1,1},{821,1,1},441,1}, /* Unsqueeze */
    {20,5007,11,STANDARD,{714,1,1},{821,1,1},441,1}, /* Unsqueeze */
    {20,5007,13,STANDARD,{822,2,2},{824,1,1},1,0}, /* Unsqueeze */
    {20,5007,21,STANDARD,{825,2,2},{827,1,1},1,0}, /* Unsqueeze */
    {20,5007,23,STANDARD,{828,2,2},{830,1,1},1,0}, /* Unsqueeze */
    {20,5007,24,STANDARD,{831,2,2},{833,1,1},1,0}, /* Unsqueeze */
    {20,5007,25,STANDARD,{834,2,2},{836,1,1},1,0}, /* Unsqueeze */
    {20,5042,1,STANDARD,{837,1,1},{838,1,1},442,3}, /* Upsample */
    {20,5042,7,STANDARD,{484,1,1},{308,1,1},445,2}, /* Upsample */
    {20,5042,9,STANDARD,{644,2,2},{308,1,1},302,1}, /* Upsample */
    {20,5042,10,DEPRECATED,{644,2,2},{308,1,1},302,1}, /* Upsample */
    {20,5051,9,STANDARD,{839,3,3},{842,1,1},1,0}, /* Where */
    {20,5051,16,STANDARD,{843,3,3},{846,1,1},1,0}, /* Where */
    {20,5057,1,STANDARD,{25,2,2},{27,1,1},4,2}, /* Xor */
    {20,5057,7,STANDARD,{25,2,2},{27,1,1},1,0}, /* Xor */
    {5061,5072,1,STANDARD,{847,2,2},{849,1,1},1,0}, /* ArrayFeatureExtractor */
    {5061,5104,1,STANDARD,{850,1,1},{851,1,1},447,1}, /* Binarizer */
    {5061,5139,1,STANDARD,{852,1,1},{853,1,1},448,3}, /* CastMap */
    {5061,5201,1,STANDARD,{854,1,1},{855,1,1},451,4}, /* CategoryMapper */
    {5061,5251,1,STANDARD,{856,1,1},{857,1,1},455,2}, /* DictVectorizer */
    {5061,5282,1,STANDARD,{858,1,1},{859,1,1},457,1}, /* FeatureVectorizer */
    {5061,5384,1,STANDARD,{850,1,1},{851,1,1},458,4}, /* Imputer */
    {5061,5408,1,STANDARD,{854,1,1},{855,1,1},462,3}, /* LabelEncoder */
    {5061,5408,2,STANDARD,{860,1,1},{853,1,1},465,9}, /* LabelEncoder */
    {5061,5408,4,STANDARD,{861,1,1},{862,1,1},474,12}, /* LabelEncoder */
    {5061,5644,1,STANDARD,{850,1,1},{863,2,2},486,6}, /* LinearClassifier */
    {5061,5669,1,STANDARD,{850,1,1},{859,1,1},492,4}, /* LinearRegressor */
    {5061,5690,1,STANDARD,{850,1,1},{859,1,1},496,1}, /* Normalizer */
    {5061,5707,1,STANDARD,{865,1,1},{859,1,1},497,3}, /* OneHotEncoder */
    {5061,5799,1,STANDARD,{850,1,1},{863,2,2},500,11}, /* SVMClassifier */
    {5061,5834,1,STANDARD,{850,1,1},{859,1,1},511,8}, /* SVMRegressor */
    {5061,5847,1,STANDARD,{850,1,1},{859,1,1},519,2}, /* Scaler */
    {5061,6099,5,STANDARD,{0,1,1},{1,1,1},521,16}, /* TreeEnsemble */
    {5061,6236,1,STANDARD,{850,1,1},{863,2,2},537,17}, /* TreeEnsembleClassifier */
    {5061,6236,3,STANDARD,{850,1,1},{863,2,2},554,21}, /* TreeEnsembleClassifier */
    {5061,6236,5,DEPRECATED,{850,1,1},{863,2,2},554,21}, /* TreeEnsembleClassifier */
    {5061,6409,1,STANDARD,{850,1,1},{859,1,1},575,17}, /* TreeEnsembleRegressor */
    {5061,6409,3,STANDARD,{850,1,1},{859,1,1},592,21}, /* TreeEnsembleRegressor */
    {5061,6409,5,DEPRECATED,{850,1,1},{859,1,1},592,21}, /* TreeEnsembleRegressor */
    {5061,6456,1,STANDARD,{866,1,1},{867,1,1},613,2}, /* ZipMap */
    {6482,6498,1,STANDARD,{868,3,3},{49,1,1},615,4}, /* FlexAttention */
    {6544,6569,1,STANDARD,{871,3,3},{874,1,1},619,3}, /* Adagrad */
    {6544,6599,1,STANDARD,{871,3,3},{874,1,1},622,5}, /* Adam */
    {6544,6618,1,STANDARD,{875,1,1},{876,1,1},627,3}, /* Gradient */
    {6544,6627,1,STANDARD,{871,3,3},{874,1,1},630,4}, /* Momentum */
    {6643,1622,1,EXTENSION,{721,1,1},{877,1,1},86,1}, /* Flatten */
    {6643,3476,1,EXTENSION,{878,2,2},{877,1,1},634,1}, /* Reshape */
    {6806,381,1,EXTENSION,{880,7,2},{887,2,1},635,8}, /* Attention */
    {6806,6825,1,EXTENSION,{889,3,3},{892,1,1},1,0}, /* BiasAdd */
    {6806,6833,1,EXTENSION,{893,2,2},{895,1,1},1,0}, /* BiasGelu */
    {6806,6861,1,EXTENSION,{896,2,2},{7,1,1},643,2}, /* BiasSoftmax */
    {6806,6873,1,EXTENSION,{898,2,2},{892,1,1},1,0}, /* BiasSplitGelu */
    {6806,6894,1,EXTENSION,{900,2,2},{902,1,1},645,1}, /* CDist */
    {6806,1451,1,EXTENSION,{903,3,2},{906,1,1},86,1}, /* DequantizeLinear */
    {6806,6942,1,EXTENSION,{907,12,12},{919,3,0},227,7}, /* DynamicQuantizeLSTM */
    {6806,6962,1,EXTENSION,{922,5,3},{124,1,1},1,0}, /* DynamicQuantizeMatMul */
    {6806,7088,1,EXTENSION,{927,9,7},{936,3,1},646,2}, /* EmbedLayerNormalization */
    {6806,7112,1,EXTENSION,{939,2,1},{49,1,1},1,0}, /* FastGelu */
    {6806,7139,1,EXTENSION,{941,4,2},{1,1,1},648,8}, /* FusedConv */
    {6806,7166,1,EXTENSION,{297,3,2},{296,1,1},656,8}, /* FusedGemm */
    {6806,7200,1,EXTENSION,{893,2,2},{49,1,1},664,5}, /* FusedMatMul */
    {6806,7255,1,EXTENSION,{945,4,3},{949,1,1},669,4}, /* GatherBlockQuantized */
    {6806,1837,1,EXTENSION,{48,1,1},{49,1,1},1,0}, /* Gelu */
    {6806,7276,1,EXTENSION,{950,3,2},{666,1,1},1,0}, /* GemmFastGelu */
    {6806,1944,1,EXTENSION,{953,2,2},{955,1,1},194,3}, /* GridSample */
    {6806,7315,1,EXTENSION,{956,3,3},{892,1,1},673,4}, /* GroupNorm */
    {6806,7616,1,EXTENSION,{959,17,7},{976,4,1},677,17}, /* GroupQueryAttention */
    {6806,7656,1,EXTENSION,{980,3,3},{666,1,1},694,6}, /* MatMulBnb4 */
    {6806,7667,1,EXTENSION,{983,7,4},{990,1,1},1,0}, /* MatMulIntegerToFloat */
    {6806,7726,1,EXTENSION,{991,6,3},{666,1,1},700,6}, /* MatMulNBits */
    {6806,7776,1,EXTENSION,{997,10,1},{1007,4,1},706,4}, /* MultiHeadAttention */
    {6806,7795,1,EXTENSION,{165,3,2},{1,1,1},102,6}, /* NhwcConv */
    {6806,7804,1,EXTENSION,{1011,1,1},{1012,1,1},710,6}, /* NhwcMaxPool */
    {6806,7876,1,EXTENSION,{1013,9,5},{1022,2,1},716,6}, /* QAttention */
    {6806,8196,1,EXTENSION,{1024,18,18},{1042,2,2},212,1}, /* QEmbedLayerNormalization */
    {6806,8221,1,EXTENSION,{1044,9,6},{1053,1,1},722,3}, /* QGemm */
    {6806,8290,1,EXTENSION,{1054,8,7},{1062,1,1},1,0}, /* QLinearAdd */
    {6806,8301,1,EXTENSION,{1063,5,4},{1068,1,1},725,7}, /* QLinearAveragePool */
    {6806,8341,1,EXTENSION,{1069,3,3},{1072,1,1},87,1}, /* QLinearConcat */
    {6806,3105,1,EXTENSION,{543,9,8},{552,1,1},732,7}, /* QLinearConv */
    {6806,8355,1,EXTENSION,{1073,5,5},{1068,1,1},739,1}, /* QLinearGlobalAveragePool */
    {6806,8401,1,EXTENSION,{1078,5,4},{1068,1,1},76,1}, /* QLinearLeakyRelu */
    {6806,8418,1,EXTENSION,{1054,8,7},{1062,1,1},1,0}, /* QLinearMul */
    {6806,8429,1,EXTENSION,{1078,5,4},{1068,1,1},1,0}, /* QLinearSigmoid */
    {6806,8450,1,EXTENSION,{1083,5,5},{1068,1,1},740,2}, /* QLinearSoftmax */
    {6806,8486,1,EXTENSION,{1088,9,9},{1097,1,1},1,0}, /* QLinearWhere */
    {6806,3151,1,EXTENSION,{1098,3,2},{1101,1,1},86,1}, /* QuantizeLinear */
    {6806,8499,1,EXTENSION,{48,1,1},{49,1,1},76,1}, /* QuickGelu */
    {6806,3825,1,EXTENSION,{1102,4,4},{1106,1,1},742,5}, /* RotaryEmbedding */
    {6806,8530,1,EXTENSION,{1107,5,4},{1112,2,1},673,4}, /* SkipGroupNorm */
    {6806,8564,1,EXTENSION,{1114,5,3},{1119,4,1},212,1}, /* SkipLayerNormalization */
    {6806,8587,1,EXTENSION,{1123,4,3},{1119,4,1},212,1}, /* SkipSimplifiedLayerNormalization */
    {6806,8666,1,EXTENSION,{621,1,1},{1127,1,1},747,5}, /* Tokenizer */
    {6806,8676,1,EXTENSION,{893,2,2},{49,1,1},722,3}, /* TransposeMatMul */
    {6806,4962,1,EXTENSION,{1128,2,1},{1130,1,1},438,1}, /* Trilu */
};
