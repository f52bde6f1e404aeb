/* Written by scripts/generate_schemas.py; do not edit. */

static const char names[] =
    "X\0Y\0consumed_inputs\0\0Abs\0input\0output\0Acos\0Acosh\0A\0B\0C\0axis\0"
    "broadcast\0Add\0alpha\0beta\0Affine\0theta\0size\0grid\0align_corners\0AffineGrid\0"
    "And\0data\0reduced\0keepdims\0ArgMax\0select_last_index\0ArgMin\0Asin\0Asinh\0Atan\0"
    "Atanh\0Q\0K\0V\0attn_mask\0past_key\0past_value\0present_key\0present_value\0"
    "qk_matmul_output\0is_causal\0kv_num_heads\0q_num_heads\0qk_matmul_output_mode\0scale\0"
    "softcap\0softmax_precision\0Attention\0nonpad_kv_seqlen\0left_window_size\0"
    "right_window_size\0auto_pad\0kernel_shape\0pads\0strides\0AveragePool\0"
    "count_include_pad\0ceil_mode\0dilations\0mean\0var\0saved_mean\0saved_var\0epsilon\0"
    "is_test\0momentum\0spatial\0BatchNormalization\0input_mean\0input_var\0running_mean\0"
    "running_var\0training_mode\0dtype\0seed\0Bernoulli\0to\0BitCast\0Z\0direction\0"
    "BitShift\0BitwiseAnd\0BitwiseNot\0BitwiseOr\0BitwiseXor\0output_datatype\0periodic\0"
    "BlackmanWindow\0Cast\0saturate\0round_mode\0target_type\0CastLike\0weight\0bias\0"
    "past_state\0present_state\0activation\0CausalConvWithState\0dilation\0Ceil\0Celu\0"
    "input_data\0shape\0output_data\0axes\0CenterCropPad\0max\0min\0Clip\0image_shape\0"
    "block_shape\0Col2Im\0condition\0Compress\0inputs\0concat_result\0Concat\0"
    "input_sequence\0new_axis\0ConcatFromSequence\0value\0Constant\0sparse_value\0"
    "value_float\0value_floats\0value_int\0value_ints\0value_string\0value_strings\0"
    "ConstantOfShape\0W\0group\0Conv\0x\0w\0x_zero_point\0w_zero_point\0y\0ConvInteger\0"
    "output_padding\0output_shape\0ConvTranspose\0Cos\0Cosh\0border\0Crop\0exclusive\0"
    "reverse\0CumProd\0CumSum\0dft_length\0inverse\0onesided\0DFT\0offset\0mask\0"
    "offset_group\0DeformConv\0blocksize\0DepthToSpace\0mode\0x_scale\0DequantizeLinear\0"
    "block_size\0output_dtype\0format\0DequantizePacked\0Det\0Div\0ratio\0Dropout\0"
    "y_scale\0y_zero_point\0DynamicQuantizeLinear\0starts\0ends\0DynamicSlice\0Inputs\0"
    "Output\0equation\0Einsum\0Elu\0Equal\0Erf\0Exp\0Expand\0Expm1\0k\0EyeLike\0"
    "Flatten\0Floor\0R\0sequence_lens\0initial_h\0Y_h\0activation_alpha\0activation_beta\0"
    "activations\0clip\0hidden_size\0output_sequence\0GRU\0linear_before_reset\0layout\0"
    "indices\0Gather\0GatherElements\0GatherND\0batch_dims\0approximate\0GeGLU\0Gelu\0"
    "transA\0transB\0Gemm\0GlobalAveragePool\0p\0GlobalLpPool\0GlobalMaxPool\0Greater\0"
    "GreaterOrEqual\0padding_mode\0GridSample\0num_groups\0GroupNormalization\0stash_type\0"
    "weights\0group_indices\0GroupedMatMul\0HammingWindow\0HannWindow\0HardSigmoid\0"
    "HardSwish\0Hardmax\0Identity\0cond\0outputs\0else_branch\0then_branch\0If\0"
    "encoded_stream\0image\0pixel_format\0ImageDecoder\0ImageScaler\0InstanceNormalization\0"
    "detect_negative\0detect_positive\0IsInf\0IsNaN\0LRN\0initial_c\0P\0Y_c\0input_forget\0"
    "LSTM\0Scale\0Mean\0InvStdDev\0LayerNormalization\0LeakyRelu\0Less\0LessOrEqual\0"
    "query\0key\0decay\0chunk_size\0update_rule\0LinearAttention\0states\0v_num_heads\0"
    "Log\0Log1p\0LogCumSumExp\0LogSoftmax\0M\0v_initial\0v_final_and_scan_outputs\0body\0"
    "Loop\0LpNormalization\0LpPool\0MatMul\0a_zero_point\0b_zero_point\0MatMulInteger\0"
    "data_0\0Max\0MaxPool\0Indices\0storage_order\0rois\0pooled_shape\0spatial_scale\0"
    "MaxRoiPool\0I\0MaxUnpool\0across_channels\0normalize_variance\0"
    "MeanVarianceNormalization\0num_mel_bins\0sample_rate\0lower_edge_hertz\0upper_edge_hertz\0"
    "MelWeightMatrix\0Min\0Mish\0fmod\0Mod\0Mul\0sample_size\0Multinomial\0Neg\0target\0"
    "loss\0ignore_index\0reduction\0NegativeLogLikelihoodLoss\0boxes\0scores\0"
    "max_output_boxes_per_class\0iou_threshold\0score_threshold\0selected_indices\0"
    "center_point_box\0NonMaxSuppression\0NonZero\0Not\0depth\0values\0OneHot\0type\0"
    "Optional\0OptionalGetElement\0OptionalHasElement\0Or\0slope\0PRelu\0bits\0group_size\0"
    "output_type\0radix\0Pack\0paddings\0Pad\0constant_value\0ParametricSoftplus\0Pow\0"
    "w_scale\0QLinearConv\0a\0a_scale\0b\0b_scale\0QLinearMatMul\0QuantizeLinear\0"
    "precision\0RMSNormalization\0RNN\0RandomNormal\0RandomNormalLike\0high\0low\0"
    "RandomUniform\0RandomUniformLike\0start\0limit\0delta\0Range\0Reciprocal\0ReduceL1\0"
    "noop_with_empty_axes\0ReduceL2\0ReduceLogSum\0ReduceLogSumExp\0ReduceMax\0ReduceMean\0"
    "ReduceMin\0ReduceProd\0ReduceSum\0ReduceSumSquare\0pattern\0RegexFullMatch\0Relu\0"
    "reshaped\0Reshape\0allowzero\0scales\0Resize\0roi\0sizes\0"
    "coordinate_transformation_mode\0cubic_coeff_a\0exclude_outside\0extrapolation_value\0"
    "nearest_mode\0antialias\0keep_aspect_ratio_policy\0batch_axis\0time_axis\0"
    "ReverseSequence\0batch_indices\0output_height\0output_width\0sampling_ratio\0RoiAlign\0"
    "cos_cache\0sin_cache\0position_ids\0interleaved\0num_heads\0rotary_embedding_dim\0"
    "RotaryEmbedding\0Round\0signal\0frame_step\0window\0frame_length\0STFT\0ScaledTanh\0"
    "initial_state_and_scan_inputs\0final_state_and_scan_outputs\0directions\0num_scan_inputs\0"
    "Scan\0scan_input_axes\0scan_input_directions\0scan_output_axes\0scan_output_directions\0"
    "updates\0Scatter\0ScatterElements\0ScatterND\0gamma\0Selu\0position\0tensor\0"
    "SequenceAt\0SequenceConstruct\0SequenceEmpty\0SequenceErase\0SequenceInsert\0length\0"
    "SequenceLength\0additional_inputs\0out_sequence\0SequenceMap\0Shape\0end\0lambd\0"
    "Shrink\0Sigmoid\0Sign\0inv_std_var\0SimplifiedLayerNormalization\0Sin\0Sinh\0Size\0"
    "Slice\0steps\0Softmax\0labels\0log_prob\0SoftmaxCrossEntropyLoss\0Softplus\0Softsign\0"
    "SpaceToDepth\0split\0outputs...\0Split\0num_outputs\0SplitToSequence\0Sqrt\0squeezed\0"
    "Squeeze\0StringConcat\0case_change_action\0is_case_sensitive\0locale\0stopwords\0"
    "StringNormalizer\0delimiter\0maxsplit\0StringSplit\0Sub\0sum\0Sum\0SwiGLU\0Swish\0"
    "Tan\0Tanh\0past_cache\0update\0write_indices\0present_cache\0TensorScatter\0"
    "max_gram_length\0max_skip_count\0min_gram_length\0ngram_counts\0ngram_indexes\0"
    "pool_int64s\0pool_strings\0TfIdfVectorizer\0ThresholdedRelu\0tiles\0Tile\0repeats\0"
    "Values\0TopK\0largest\0sorted\0transposed\0perm\0Transpose\0upper\0Trilu\0"
    "inverse_indices\0counts\0Unique\0count\0Unpack\0expanded\0Unsqueeze\0height_scale\0"
    "width_scale\0Upsample\0Where\0Xor\0ai.onnx.ml\0ArrayFeatureExtractor\0threshold\0"
    "Binarizer\0cast_to\0map_form\0max_map\0CastMap\0cats_int64s\0cats_strings\0"
    "default_int64\0default_string\0CategoryMapper\0int64_vocabulary\0string_vocabulary\0"
    "DictVectorizer\0inputdimensions\0FeatureVectorizer\0imputed_value_floats\0"
    "imputed_value_int64s\0replaced_value_float\0replaced_value_int64\0Imputer\0"
    "classes_strings\0LabelEncoder\0default_float\0keys_floats\0keys_int64s\0keys_strings\0"
    "values_floats\0values_int64s\0values_strings\0default_tensor\0keys_tensor\0"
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
    "activation_gamma\0FusedGemm\0transBatchA\0transBatchB\0FusedMatMul\0zero_points\0"
    "gather_axis\0quantize_axis\0GatherBlockQuantized\0GemmFastGelu\0Grid\0channels_last\0"
    "groups\0GroupNorm\0seqlens_k\0total_sequence_length\0head_sink\0k_scale\0v_scale\0"
    "q_norm_weight\0k_norm_weight\0query_seqlens\0output_qk\0causal\0k_norm_epsilon\0"
    "k_quant_type\0kv_cache_bit_width\0local_window_size\0q_norm_epsilon\0qk_norm_epsilon\0"
    "qk_output\0rotary_interleaved\0sliding_window_cache\0smooth_softmax\0v_quant_type\0"
    "GroupQueryAttention\0absmax\0N\0quant_type\0MatMulBnb4\0MatMulIntegerToFloat\0g_idx\0"
    "accuracy_level\0weight_prepacked\0MatMulNBits\0key_padding_mask\0cache_indirection\0qk\0"
    "MultiHeadAttention\0positive\0MurmurHash3\0NhwcConv\0NhwcMaxPool\0input_scale\0"
    "weight_scale\0input_zero_point\0weight_zero_point\0QAttention\0word_embedding_quant\0"
    "position_embedding_quant\0gamma_quant\0beta_quant\0word_embedding_scale\0"
    "position_embedding_scale\0segment_embedding_scale\0gamma_scale\0beta_scale\0"
    "word_embedding_zero_point\0position_embedding_zero_point\0segment_embedding_zero_point\0"
    "gamma_zero_point\0beta_zero_point\0layernorm_out\0mask_index_out\0"
    "QEmbedLayerNormalization\0QGemm\0A_scale\0A_zero_point\0B_scale\0B_zero_point\0C_scale\0"
    "C_zero_point\0QLinearAdd\0QLinearAveragePool\0Y_scale\0Y_zero_point\0QLinearConcat\0"
    "QLinearGlobalAveragePool\0X_scale\0X_zero_point\0QLinearLeakyRelu\0QLinearMul\0"
    "QLinearSigmoid\0opset\0QLinearSoftmax\0z_scale\0z_zero_point\0QLinearWhere\0QuickGelu\0"
    "is_packed_batching\0S\0SkipGroupNorm\0input_skip_bias_sum\0SkipLayerNormalization\0"
    "SkipSimplifiedLayerNormalization\0mark\0mincharnum\0pad_value\0separators\0tokenexp\0"
    "Tokenizer\0TransposeMatMul\0";

static const known_domain domains[] = {
    {20,29}, {5314,5}, {6735,1}, {6797,1}, {6896,1}, {7059,1}
};

static const type_set type_sets[] = {
    {0xc02,0,0,0,0,0}, {0x3cfe,0,0,0,0,0}, {0x13cfe,0,0,0,0,0}, {0x10c02,0,0,0,0,0},
    {0x3cc2,0,0,0,0,0}, {0x13cc2,0,0,0,0,0}, {0x80,0,0,0,0,0}, {0x200,0,0,0,0,0},
    {0x13efe,0,0,0,0,0}, {0x7fffefe,0,0,0,0,0}, {0x3014,0,0,0,0,0}, {0x30fc,0,0,0,0,0},
    {0xc0,0,0,0,0,0}, {0x3efe,0,0,0,0,0}, {0x3ffe,0,0,0,0,0}, {0x13ffe,0,0,0,0,0},
    {0x1f3ffe,0,0,0,0,0}, {0x7f3ffe,0,0,0,0,0}, {0xff3ffe,0,0,0,0,0}, {0x1ff3ffe,0,0,0,0,0},
    {0x7ff3ffe,0,0,0,0,0}, {0x1fff3ffe,0,0,0,0,0}, {0x10402,0,0,0,0,0}, {0x2,0,0,0,0,0},
    {0x1fffe,0,0,0,0,0}, {0xfffe,0,0,0,0,0}, {0,0xfffe,0,0,0,0}, {0x1ffffe,0,0,0,0,0},
    {0x7ffffe,0,0,0,0,0}, {0xfffffe,0,0,0,0,0}, {0x1fffffe,0,0,0,0,0}, {0x7fffffe,0,0,0,0,0},
    {0x1f3efe,0,0,0,0,0}, {0x7f3efe,0,0,0,0,0}, {0xff3efe,0,0,0,0,0}, {0x1ff3efe,0,0,0,0,0},
    {0x7ff3efe,0,0,0,0,0}, {0xc,0,0,0,0,0}, {0x40,0,0,0,0,0}, {0x38c2,0,0,0,0,0}, {0x4c,0,0,0,0,0},
    {0x1e004c,0,0,0,0,0}, {0x7e007c,0,0,0,0,0}, {0xfe007c,0,0,0,0,0}, {0x1010402,0,0,0,0,0},
    {0x6fe007c,0,0,0,0,0}, {0x1efe007c,0,0,0,0,0}, {0x4,0,0,0,0,0}, {0x1f0c02,0,0,0,0,0},
    {0x2c0,0,0,0,0,0}, {0x1fffe,0xfffe,0,0,0,0}, {0x1fffe,0xfffe,0xfffe,0xfffe,0,0},
    {0x1ffffe,0xfffe,0xfffe,0xfffe,0,0}, {0x7ffffe,0xfffe,0xfffe,0xfffe,0,0},
    {0xfffffe,0xfffe,0xfffe,0xfffe,0,0}, {0x1fffffe,0xfffe,0xfffe,0xfffe,0,0},
    {0x7fffffe,0xfffe,0xfffe,0xfffe,0,0}, {0xfffe,0xfffe,0,0,0,0},
    {0x1fffe,0x1fffe,0x1fffe,0x1fffe,0,0}, {0x1ffffe,0x1ffffe,0x1ffffe,0x1fffe,0,0},
    {0x7ffffe,0x7ffffe,0x7ffffe,0x1fffe,0,0}, {0xfffffe,0xfffffe,0xfffffe,0x1fffe,0,0},
    {0x1fffffe,0x1fffffe,0x1fffffe,0x1fffe,0,0}, {0x7fffffe,0x7fffffe,0x7fffffe,0x1fffe,0,0},
    {0x802,0,0,0,0,0}, {0x10002,0,0,0,0,0}, {0xc0e,0,0,0,0,0}, {0x10c0e,0,0,0,0,0},
    {0xcea,0,0,0,0,0}, {0x10cea,0,0,0,0,0}, {0,0,0xfffe,0xfffe,0,0},
    {0x1ffffffe,0x1ffffffe,0,0,0,0}, {0,0,0x1ffffffe,0x1ffffffe,0,0},
    {0xfffe,0xfffe,0xfffe,0xfffe,0,0}, {0x1ffffffe,0x1ffffffe,0x1ffffffe,0x1ffffffe,0,0},
    {0x1004,0,0,0,0,0}, {0xcc2,0,0,0,0,0}, {0x10cc2,0,0,0,0,0}, {0x1e000c,0,0,0,0,0},
    {0x42,0,0,0,0,0}, {0x10442,0,0,0,0,0}, {0x7e003c,0,0,0,0,0}, {0xfe003c,0,0,0,0,0},
    {0x1010442,0,0,0,0,0}, {0x6fe003c,0,0,0,0,0}, {0x1efe003c,0,0,0,0,0}, {0x8e2,0,0,0,0,0},
    {0x10ce2,0,0,0,0,0}, {0x3cce,0,0,0,0,0}, {0x13cce,0,0,0,0,0}, {0x13ece,0,0,0,0,0},
    {0x100,0,0,0,0,0}, {0,0x1fffe,0,0,0,0}, {0x1c0,0,0,0,0,0}, {0xec2,0,0,0,0,0}, {0x9c2,0,0,0,0,0},
    {0x8c2,0,0,0,0,0}, {0,0,0,0,0x102,0}, {0x182,0,0,0,0,0}, {0x180,0,0,0,0,0}, {0,0,0,0,0x982,0},
    {0x982,0,0,0,0,0}, {0x9e2,0,0,0,0,0}, {0,0,0,0,0,0x2}, {0x1ffffffe,0,0,0,0,0},
    {0x1fff3cfe,0,0,0,0,0}, {0x402,0,0,0,0,0}, {0x60007c,0,0,0,0,0}, {0xfe0004,0,0,0,0,0},
    {0x3040e,0,0,0,0,0}, {0x10406,0,0,0,0,0}, {0x39c2,0,0,0,0,0}, {0x1040,0,0,0,0,0},
    {0xe,0,0,0,0,0}, {0x60003c,0,0,0,0,0}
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
    {349,0,1,REQUIRED}, {51,0,1,REQUIRED}, {528,0,1,REQUIRED}, {533,0,1,REQUIRED}, {2,0,1,REQUIRED},
    {528,0,1,OPTIONAL}, {533,0,1,OPTIONAL}, {537,0,1,OPTIONAL}, {548,0,1,OPTIONAL},
    {0,3,1,REQUIRED}, {349,3,1,REQUIRED}, {51,3,1,REQUIRED}, {610,3,2,REQUIRED}, {621,3,2,REQUIRED},
    {2,3,1,REQUIRED}, {631,3,2,OPTIONAL}, {644,3,2,OPTIONAL}, {0,3,1,REQUIRED}, {349,3,2,REQUIRED},
    {51,3,2,REQUIRED}, {610,3,3,REQUIRED}, {621,3,3,REQUIRED}, {2,3,1,REQUIRED}, {631,3,3,OPTIONAL},
    {644,3,3,OPTIONAL}, {31,8,2,REQUIRED}, {25,9,1,REQUIRED}, {31,9,2,REQUIRED}, {0,10,1,REQUIRED},
    {2,10,1,REQUIRED}, {702,10,1,REQUIRED}, {0,11,1,REQUIRED}, {2,11,1,REQUIRED},
    {702,11,1,REQUIRED}, {49,11,1,REQUIRED}, {51,11,1,REQUIRED}, {53,11,1,REQUIRED},
    {0,11,1,REQUIRED}, {2,11,1,REQUIRED}, {98,12,1,REQUIRED}, {31,2,2,REQUIRED}, {25,13,1,REQUIRED},
    {31,13,2,REQUIRED}, {25,14,1,REQUIRED}, {31,14,2,REQUIRED}, {25,15,1,REQUIRED},
    {31,15,2,REQUIRED}, {25,16,1,REQUIRED}, {31,16,2,REQUIRED}, {25,17,1,REQUIRED},
    {31,17,2,REQUIRED}, {25,18,1,REQUIRED}, {31,18,2,REQUIRED}, {25,19,1,REQUIRED},
    {31,19,2,REQUIRED}, {25,20,1,REQUIRED}, {31,20,2,REQUIRED}, {25,21,1,REQUIRED},
    {31,21,2,REQUIRED}, {25,15,1,REQUIRED}, {831,15,2,REQUIRED}, {25,16,1,REQUIRED},
    {831,16,2,REQUIRED}, {25,17,1,REQUIRED}, {831,17,2,REQUIRED}, {25,18,1,REQUIRED},
    {831,18,2,REQUIRED}, {25,19,1,REQUIRED}, {831,19,2,REQUIRED}, {25,20,1,REQUIRED},
    {831,20,2,REQUIRED}, {25,22,1,REQUIRED}, {852,22,1,REQUIRED}, {859,22,1,OPTIONAL},
    {864,22,1,OPTIONAL}, {31,22,1,REQUIRED}, {875,22,1,REQUIRED}, {0,23,1,REQUIRED},
    {2,23,1,REQUIRED}, {939,24,1,REQUIRED}, {950,12,2,REQUIRED}, {956,24,1,REQUIRED},
    {25,0,1,REQUIRED}, {991,0,1,OPTIONAL}, {987,0,1,OPTIONAL}, {25,1,1,REQUIRED},
    {991,1,1,OPTIONAL}, {987,1,1,OPTIONAL}, {31,1,1,REQUIRED}, {25,2,1,REQUIRED},
    {991,2,1,OPTIONAL}, {987,2,1,OPTIONAL}, {31,2,1,REQUIRED}, {25,24,1,REQUIRED},
    {1000,6,0,REQUIRED}, {1012,6,0,REQUIRED}, {31,24,1,REQUIRED}, {25,25,1,REQUIRED},
    {1031,7,2,REQUIRED}, {31,25,1,REQUIRED}, {25,24,1,REQUIRED}, {1031,7,2,REQUIRED},
    {1050,0,1,VARIADIC}, {1057,0,1,REQUIRED}, {1050,25,1,VARIADIC}, {1057,25,1,REQUIRED},
    {1050,24,1,VARIADIC}, {1057,24,1,REQUIRED}, {1078,26,1,REQUIRED}, {1057,25,2,REQUIRED},
    {31,27,1,REQUIRED}, {31,28,1,REQUIRED}, {31,29,1,REQUIRED}, {31,30,1,REQUIRED},
    {31,31,1,REQUIRED}, {25,6,1,REQUIRED}, {31,32,2,REQUIRED}, {31,33,2,REQUIRED},
    {31,34,2,REQUIRED}, {31,35,2,REQUIRED}, {31,36,2,REQUIRED}, {0,0,1,REQUIRED},
    {1238,0,1,REQUIRED}, {51,0,1,OPTIONAL}, {0,3,1,REQUIRED}, {1238,3,1,REQUIRED},
    {51,3,1,OPTIONAL}, {1251,37,1,REQUIRED}, {1253,37,2,REQUIRED}, {1255,37,1,OPTIONAL},
    {1268,37,2,OPTIONAL}, {1281,38,3,REQUIRED}, {1251,5,1,REQUIRED}, {55,12,2,REQUIRED},
    {1281,5,1,REQUIRED}, {1251,39,1,REQUIRED}, {55,12,2,REQUIRED}, {1281,39,1,REQUIRED},
    {25,3,1,REQUIRED}, {1391,12,2,OPTIONAL}, {25,3,1,REQUIRED}, {1391,12,2,OPTIONAL},
    {55,6,0,OPTIONAL}, {0,0,1,REQUIRED}, {1238,0,1,REQUIRED}, {1423,0,1,REQUIRED},
    {51,0,1,OPTIONAL}, {1430,0,1,OPTIONAL}, {0,3,1,REQUIRED}, {1238,3,1,REQUIRED},
    {1423,3,1,REQUIRED}, {51,3,1,OPTIONAL}, {1430,3,1,OPTIONAL}, {25,25,1,REQUIRED},
    {25,24,1,REQUIRED}, {1251,40,1,REQUIRED}, {1487,23,0,REQUIRED}, {1255,40,1,OPTIONAL},
    {1281,23,0,REQUIRED}, {1251,41,1,REQUIRED}, {1487,22,2,REQUIRED}, {1255,41,1,OPTIONAL},
    {1281,22,2,REQUIRED}, {1251,42,1,REQUIRED}, {1487,22,2,REQUIRED}, {1255,42,1,OPTIONAL},
    {1251,43,1,REQUIRED}, {1487,22,2,REQUIRED}, {1255,43,1,OPTIONAL}, {1281,22,3,REQUIRED},
    {1251,43,1,REQUIRED}, {1487,44,2,REQUIRED}, {1255,43,1,OPTIONAL}, {1251,45,1,REQUIRED},
    {1487,44,2,REQUIRED}, {1255,45,1,OPTIONAL}, {1251,46,1,REQUIRED}, {1487,44,2,REQUIRED},
    {1255,46,1,OPTIONAL}, {1251,47,0,REQUIRED}, {1281,3,1,REQUIRED}, {137,0,1,REQUIRED},
    {31,0,1,REQUIRED}, {1430,0,1,OPTIONAL}, {31,0,1,REQUIRED}, {1430,7,2,OPTIONAL},
    {137,0,1,REQUIRED}, {1568,0,2,OPTIONAL}, {656,7,3,OPTIONAL}, {31,0,1,REQUIRED},
    {1430,7,3,OPTIONAL}, {137,3,1,REQUIRED}, {1568,0,2,OPTIONAL}, {656,7,3,OPTIONAL},
    {31,3,1,REQUIRED}, {1430,7,3,OPTIONAL}, {137,48,1,REQUIRED}, {1568,48,2,OPTIONAL},
    {656,7,3,OPTIONAL}, {31,48,1,REQUIRED}, {1430,7,3,OPTIONAL}, {1251,23,1,REQUIRED},
    {1281,47,2,REQUIRED}, {1582,23,0,REQUIRED}, {1590,47,2,REQUIRED}, {137,25,1,REQUIRED},
    {1625,12,2,REQUIRED}, {1632,12,2,REQUIRED}, {968,12,2,OPTIONAL}, {1650,1,1,VARIADIC},
    {1657,1,1,REQUIRED}, {1650,2,1,VARIADIC}, {1657,2,1,REQUIRED}, {49,49,1,REQUIRED},
    {51,49,1,REQUIRED}, {49,13,1,REQUIRED}, {51,13,1,REQUIRED}, {49,8,1,REQUIRED},
    {51,8,1,REQUIRED}, {49,15,1,REQUIRED}, {51,15,1,REQUIRED}, {25,1,1,REQUIRED},
    {25,25,1,REQUIRED}, {950,6,0,REQUIRED}, {25,24,1,REQUIRED}, {950,6,0,REQUIRED},
    {25,8,1,REQUIRED}, {25,28,1,REQUIRED}, {25,29,1,REQUIRED}, {25,30,1,REQUIRED},
    {25,31,1,REQUIRED}, {0,0,1,REQUIRED}, {1238,0,1,REQUIRED}, {1735,0,1,REQUIRED},
    {51,0,1,OPTIONAL}, {1737,38,2,OPTIONAL}, {1751,0,1,OPTIONAL}, {2,0,1,OPTIONAL},
    {1761,0,1,REQUIRED}, {2,0,1,OPTIONAL}, {1761,0,1,OPTIONAL}, {0,3,1,REQUIRED},
    {1238,3,1,REQUIRED}, {1735,3,1,REQUIRED}, {51,3,1,OPTIONAL}, {1737,38,2,OPTIONAL},
    {1751,3,1,OPTIONAL}, {2,3,1,OPTIONAL}, {1761,3,1,OPTIONAL}, {137,25,1,REQUIRED},
    {1874,12,2,REQUIRED}, {137,24,1,REQUIRED}, {1874,12,2,REQUIRED}, {137,25,1,REQUIRED},
    {1874,6,0,REQUIRED}, {137,24,1,REQUIRED}, {1874,6,0,REQUIRED}, {49,3,1,REQUIRED},
    {51,3,1,REQUIRED}, {49,0,1,REQUIRED}, {51,0,1,REQUIRED}, {53,0,1,REQUIRED}, {49,4,1,REQUIRED},
    {51,4,1,REQUIRED}, {53,4,1,REQUIRED}, {2,4,1,REQUIRED}, {49,4,1,REQUIRED}, {51,4,1,REQUIRED},
    {53,4,1,OPTIONAL}, {49,5,1,REQUIRED}, {51,5,1,REQUIRED}, {53,5,1,OPTIONAL}, {2,5,1,REQUIRED},
    {49,1,1,REQUIRED}, {51,1,1,REQUIRED}, {0,25,1,REQUIRED}, {103,0,2,REQUIRED}, {2,25,1,REQUIRED},
    {0,24,1,REQUIRED}, {103,3,2,REQUIRED}, {2,24,1,REQUIRED}, {0,3,1,REQUIRED}, {349,3,1,REQUIRED},
    {859,3,1,REQUIRED}, {25,3,1,REQUIRED}, {2101,3,1,REQUIRED}, {2109,12,2,REQUIRED},
    {859,3,1,OPTIONAL}, {25,50,1,REQUIRED}, {31,50,1,REQUIRED}, {25,51,1,REQUIRED},
    {31,51,1,REQUIRED}, {25,52,1,REQUIRED}, {31,52,1,REQUIRED}, {25,53,1,REQUIRED},
    {31,53,1,REQUIRED}, {25,54,1,REQUIRED}, {31,54,1,REQUIRED}, {25,55,1,REQUIRED},
    {31,55,1,REQUIRED}, {25,56,1,REQUIRED}, {31,56,1,REQUIRED}, {2201,7,1,REQUIRED},
    {2206,25,0,VARIADIC}, {2206,57,0,VARIADIC}, {2206,58,0,VARIADIC}, {2206,59,0,VARIADIC},
    {2206,60,0,VARIADIC}, {2206,61,0,VARIADIC}, {2206,62,0,VARIADIC}, {2206,63,0,VARIADIC},
    {2241,47,1,REQUIRED}, {2256,47,2,REQUIRED}, {25,0,1,REQUIRED}, {349,0,1,REQUIRED},
    {51,0,1,REQUIRED}, {25,3,1,REQUIRED}, {349,3,1,REQUIRED}, {51,3,1,REQUIRED}, {0,64,1,REQUIRED},
    {2,7,2,REQUIRED}, {0,48,1,REQUIRED}, {0,0,1,REQUIRED}, {1238,0,1,REQUIRED}, {1735,0,1,REQUIRED},
    {51,0,1,OPTIONAL}, {1737,38,2,OPTIONAL}, {1751,0,1,OPTIONAL}, {2370,0,1,OPTIONAL},
    {2380,0,1,OPTIONAL}, {2,0,1,OPTIONAL}, {1761,0,1,OPTIONAL}, {2382,0,1,OPTIONAL},
    {0,3,1,REQUIRED}, {1238,3,1,REQUIRED}, {1735,3,1,REQUIRED}, {51,3,1,OPTIONAL},
    {1737,38,2,OPTIONAL}, {1751,3,1,OPTIONAL}, {2370,3,1,OPTIONAL}, {2380,3,1,OPTIONAL},
    {2,3,1,OPTIONAL}, {1761,3,1,OPTIONAL}, {2382,3,1,OPTIONAL}, {0,3,1,REQUIRED},
    {2404,3,2,REQUIRED}, {51,3,2,OPTIONAL}, {2,3,2,REQUIRED}, {2410,64,3,OPTIONAL},
    {2415,64,3,OPTIONAL}, {0,3,1,REQUIRED}, {2404,3,1,REQUIRED}, {51,3,1,OPTIONAL},
    {2,3,1,REQUIRED}, {2410,65,2,OPTIONAL}, {2415,65,2,OPTIONAL}, {2471,22,1,REQUIRED},
    {2477,22,1,REQUIRED}, {1121,22,1,REQUIRED}, {864,22,2,OPTIONAL}, {2481,22,1,OPTIONAL},
    {80,22,1,OPTIONAL}, {31,22,1,REQUIRED}, {875,22,2,REQUIRED}, {31,22,1,REQUIRED},
    {875,22,2,REQUIRED}, {2526,22,2,OPTIONAL}, {2579,6,1,OPTIONAL}, {2201,7,2,OPTIONAL},
    {2581,25,0,VARIADIC}, {2591,25,0,VARIADIC}, {2579,6,1,OPTIONAL}, {2201,7,2,OPTIONAL},
    {2581,57,0,VARIADIC}, {2591,57,0,VARIADIC}, {2579,6,1,OPTIONAL}, {2201,7,2,OPTIONAL},
    {2581,58,0,VARIADIC}, {2591,58,0,VARIADIC}, {2579,6,1,OPTIONAL}, {2201,7,2,OPTIONAL},
    {2581,59,0,VARIADIC}, {2591,59,0,VARIADIC}, {2579,6,1,OPTIONAL}, {2201,7,2,OPTIONAL},
    {2581,60,0,VARIADIC}, {2591,60,0,VARIADIC}, {2579,6,1,OPTIONAL}, {2201,7,2,OPTIONAL},
    {2581,61,0,VARIADIC}, {2591,61,0,VARIADIC}, {2579,6,1,OPTIONAL}, {2201,7,2,OPTIONAL},
    {2581,62,0,VARIADIC}, {2591,62,0,VARIADIC}, {2579,6,1,OPTIONAL}, {2201,7,2,OPTIONAL},
    {2581,63,0,VARIADIC}, {2591,63,0,VARIADIC}, {49,37,1,REQUIRED}, {51,37,2,REQUIRED},
    {2656,37,1,OPTIONAL}, {2669,37,2,OPTIONAL}, {2,38,3,REQUIRED}, {2696,0,1,VARIADIC},
    {987,0,1,REQUIRED}, {2696,1,1,VARIADIC}, {987,1,1,REQUIRED}, {2696,2,1,VARIADIC},
    {987,2,1,REQUIRED}, {2,0,1,REQUIRED}, {2715,6,2,OPTIONAL}, {0,66,1,REQUIRED}, {2,66,1,REQUIRED},
    {2715,6,2,OPTIONAL}, {0,67,1,REQUIRED}, {2,67,1,REQUIRED}, {2715,6,2,OPTIONAL},
    {0,0,1,REQUIRED}, {2737,0,1,REQUIRED}, {0,3,1,REQUIRED}, {2737,3,1,REQUIRED}, {0,0,1,REQUIRED},
    {2780,6,2,REQUIRED}, {1310,6,2,OPTIONAL}, {0,3,1,REQUIRED}, {2780,6,2,REQUIRED},
    {1310,6,2,OPTIONAL}, {528,0,1,REQUIRED}, {2696,3,1,VARIADIC}, {528,3,1,REQUIRED},
    {2853,12,1,REQUIRED}, {1391,12,1,REQUIRED}, {2866,12,1,REQUIRED}, {2878,3,2,REQUIRED},
    {2895,3,2,REQUIRED}, {31,2,3,REQUIRED}, {991,0,1,REQUIRED}, {991,1,1,REQUIRED},
    {991,2,1,REQUIRED}, {53,1,1,REQUIRED}, {31,12,2,REQUIRED}, {0,68,1,REQUIRED}, {2,68,1,REQUIRED},
    {0,69,1,REQUIRED}, {2,69,1,REQUIRED}, {25,0,1,REQUIRED}, {2978,12,2,REQUIRED},
    {852,0,1,OPTIONAL}, {2985,0,1,REQUIRED}, {25,3,1,REQUIRED}, {2978,12,2,REQUIRED},
    {852,3,1,OPTIONAL}, {2985,3,1,REQUIRED}, {3039,23,0,REQUIRED}, {3045,23,0,REQUIRED},
    {3052,6,0,OPTIONAL}, {3079,23,0,OPTIONAL}, {3093,23,0,OPTIONAL}, {3109,6,0,REQUIRED},
    {0,25,1,REQUIRED}, {2,6,0,REQUIRED}, {0,24,1,REQUIRED}, {0,7,1,REQUIRED}, {2,7,1,REQUIRED},
    {1874,1,1,REQUIRED}, {3173,1,2,REQUIRED}, {3179,25,3,REQUIRED}, {31,25,3,REQUIRED},
    {1874,1,1,REQUIRED}, {3173,1,2,REQUIRED}, {3179,24,3,REQUIRED}, {31,24,3,REQUIRED},
    {25,57,1,OPTIONAL}, {31,70,2,REQUIRED}, {25,71,1,OPTIONAL}, {31,72,2,REQUIRED},
    {25,70,1,REQUIRED}, {31,57,2,REQUIRED}, {25,73,1,REQUIRED}, {25,74,1,REQUIRED},
    {31,71,2,REQUIRED}, {31,7,2,REQUIRED}, {25,73,1,OPTIONAL}, {25,74,1,OPTIONAL}, {0,0,1,REQUIRED},
    {3248,0,1,REQUIRED}, {0,4,1,REQUIRED}, {3248,4,1,REQUIRED}, {0,5,1,REQUIRED},
    {3248,5,1,REQUIRED}, {0,47,1,REQUIRED}, {2,75,2,REQUIRED}, {137,1,1,REQUIRED},
    {465,6,0,REQUIRED}, {3312,1,1,OPTIONAL}, {137,24,1,REQUIRED}, {465,6,0,REQUIRED},
    {3312,24,1,OPTIONAL}, {137,24,1,REQUIRED}, {465,6,0,REQUIRED}, {3312,24,1,OPTIONAL},
    {968,12,2,OPTIONAL}, {137,28,1,REQUIRED}, {465,6,0,REQUIRED}, {3312,28,1,OPTIONAL},
    {968,12,2,OPTIONAL}, {137,29,1,REQUIRED}, {465,6,0,REQUIRED}, {3312,29,1,OPTIONAL},
    {968,12,2,OPTIONAL}, {137,30,1,REQUIRED}, {465,6,0,REQUIRED}, {3312,30,1,OPTIONAL},
    {968,12,2,OPTIONAL}, {137,31,1,REQUIRED}, {465,6,0,REQUIRED}, {3312,31,1,OPTIONAL},
    {968,12,2,OPTIONAL}, {0,0,1,REQUIRED}, {2,0,1,REQUIRED}, {702,0,1,REQUIRED}, {0,76,1,REQUIRED},
    {2,1,2,REQUIRED}, {702,76,1,REQUIRED}, {0,77,1,REQUIRED}, {2,1,2,REQUIRED}, {702,77,1,REQUIRED},
    {0,77,1,REQUIRED}, {2,2,2,REQUIRED}, {1251,37,1,REQUIRED}, {1487,23,0,REQUIRED},
    {1255,37,1,REQUIRED}, {1253,37,2,REQUIRED}, {3350,23,0,REQUIRED}, {1268,37,2,REQUIRED},
    {1582,23,0,REQUIRED}, {1590,37,3,REQUIRED}, {51,38,4,OPTIONAL}, {1281,37,3,REQUIRED},
    {3370,37,1,REQUIRED}, {3372,23,0,REQUIRED}, {2656,37,1,REQUIRED}, {3380,37,2,REQUIRED},
    {3382,23,0,REQUIRED}, {2669,37,2,REQUIRED}, {1582,23,0,REQUIRED}, {1590,37,3,REQUIRED},
    {3370,78,1,REQUIRED}, {3372,22,2,REQUIRED}, {2656,78,1,REQUIRED}, {3380,78,3,REQUIRED},
    {3382,22,2,REQUIRED}, {2669,78,3,REQUIRED}, {1582,22,2,REQUIRED}, {1590,78,4,REQUIRED},
    {1281,78,4,REQUIRED}, {1251,79,1,REQUIRED}, {1582,23,0,REQUIRED}, {1590,37,2,OPTIONAL},
    {1281,37,2,REQUIRED}, {1251,80,1,REQUIRED}, {1582,80,1,REQUIRED}, {1590,78,2,OPTIONAL},
    {1281,78,2,REQUIRED}, {1251,80,1,REQUIRED}, {1582,80,1,REQUIRED}, {1590,81,2,OPTIONAL},
    {1281,81,2,REQUIRED}, {1251,80,1,REQUIRED}, {1582,80,2,REQUIRED}, {1590,82,3,OPTIONAL},
    {1281,82,3,REQUIRED}, {1251,80,1,REQUIRED}, {1582,83,2,REQUIRED}, {1590,82,3,OPTIONAL},
    {1251,80,1,REQUIRED}, {1582,83,2,REQUIRED}, {1590,84,3,OPTIONAL}, {1281,84,3,REQUIRED},
    {1251,80,1,REQUIRED}, {1582,83,2,REQUIRED}, {1590,85,3,OPTIONAL}, {1281,85,3,REQUIRED},
    {0,3,1,REQUIRED}, {349,3,2,REQUIRED}, {2,3,2,REQUIRED}, {31,0,2,REQUIRED}, {31,3,2,REQUIRED},
    {3521,86,1,REQUIRED}, {3527,86,1,REQUIRED}, {3533,86,1,REQUIRED}, {31,86,1,REQUIRED},
    {3521,87,1,REQUIRED}, {3527,87,1,REQUIRED}, {3533,87,1,REQUIRED}, {31,87,1,REQUIRED},
    {137,4,1,REQUIRED}, {142,4,1,REQUIRED}, {137,5,1,REQUIRED}, {142,5,1,REQUIRED},
    {137,5,1,REQUIRED}, {968,6,0,OPTIONAL}, {137,3,1,REQUIRED}, {968,6,0,OPTIONAL},
    {142,3,1,REQUIRED}, {137,88,1,REQUIRED}, {142,88,1,REQUIRED}, {137,89,1,REQUIRED},
    {142,89,1,REQUIRED}, {137,89,1,REQUIRED}, {968,6,0,OPTIONAL}, {137,90,1,REQUIRED},
    {968,6,0,OPTIONAL}, {142,90,1,REQUIRED}, {0,91,1,REQUIRED}, {3720,0,1,REQUIRED},
    {137,25,1,REQUIRED}, {950,6,0,REQUIRED}, {3720,25,1,REQUIRED}, {137,24,1,REQUIRED},
    {950,6,0,REQUIRED}, {3720,24,1,REQUIRED}, {137,27,1,REQUIRED}, {950,6,0,REQUIRED},
    {3720,27,1,REQUIRED}, {137,28,1,REQUIRED}, {950,6,0,REQUIRED}, {3720,28,1,REQUIRED},
    {137,29,1,REQUIRED}, {950,6,0,REQUIRED}, {3720,29,1,REQUIRED}, {137,30,1,REQUIRED},
    {950,6,0,REQUIRED}, {3720,30,1,REQUIRED}, {137,31,1,REQUIRED}, {950,6,0,REQUIRED},
    {3720,31,1,REQUIRED}, {0,25,1,REQUIRED}, {3747,23,0,REQUIRED}, {0,25,1,REQUIRED},
    {3761,0,2,REQUIRED}, {3747,23,0,REQUIRED}, {3765,6,0,OPTIONAL}, {0,24,1,REQUIRED},
    {3761,0,2,OPTIONAL}, {3747,23,0,OPTIONAL}, {3765,6,0,OPTIONAL}, {25,25,1,REQUIRED},
    {1737,6,0,REQUIRED}, {25,24,1,REQUIRED}, {1737,6,0,REQUIRED}, {0,0,1,REQUIRED},
    {2737,0,1,REQUIRED}, {3937,6,2,REQUIRED}, {0,3,1,REQUIRED}, {2737,3,1,REQUIRED},
    {3937,6,2,REQUIRED}, {0,22,1,REQUIRED}, {4002,22,1,REQUIRED}, {4012,22,1,REQUIRED},
    {4022,6,2,OPTIONAL}, {2,22,1,REQUIRED}, {4100,3,1,REQUIRED}, {4107,12,2,REQUIRED},
    {4118,3,1,OPTIONAL}, {4125,12,2,OPTIONAL}, {1737,6,1,OPTIONAL}, {4154,25,0,VARIADIC},
    {4184,25,0,VARIADIC}, {4154,25,0,VARIADIC}, {4154,24,0,VARIADIC}, {4184,24,0,VARIADIC},
    {4154,27,0,VARIADIC}, {4184,27,0,VARIADIC}, {4154,28,0,VARIADIC}, {4184,28,0,VARIADIC},
    {4154,29,0,VARIADIC}, {4184,29,0,VARIADIC}, {4154,30,0,VARIADIC}, {4184,30,0,VARIADIC},
    {4154,31,0,VARIADIC}, {4184,31,0,VARIADIC}, {137,25,1,REQUIRED}, {1874,12,2,REQUIRED},
    {4323,25,1,REQUIRED}, {137,24,1,REQUIRED}, {1874,12,2,REQUIRED}, {4323,24,1,REQUIRED},
    {137,25,1,REQUIRED}, {1874,6,0,REQUIRED}, {4323,25,1,REQUIRED}, {137,24,1,REQUIRED},
    {1874,6,0,REQUIRED}, {4323,24,1,REQUIRED}, {1078,26,1,REQUIRED}, {4376,12,2,REQUIRED},
    {4385,25,3,REQUIRED}, {1827,26,2,REQUIRED}, {31,26,1,REQUIRED}, {1078,26,1,REQUIRED},
    {4376,12,2,OPTIONAL}, {1827,26,1,REQUIRED}, {1078,26,1,REQUIRED}, {4385,25,2,REQUIRED},
    {4376,12,3,OPTIONAL}, {4464,6,2,REQUIRED}, {1078,26,1,REQUIRED}, {4486,57,0,VARIADIC},
    {4504,26,0,VARIADIC}, {137,25,1,REQUIRED}, {950,6,2,REQUIRED}, {137,24,1,REQUIRED},
    {137,27,1,REQUIRED}, {137,28,1,REQUIRED}, {137,29,1,REQUIRED}, {137,30,1,REQUIRED},
    {137,31,1,REQUIRED}, {25,2,1,REQUIRED}, {2,3,2,REQUIRED}, {4565,64,3,OPTIONAL},
    {98,6,2,REQUIRED}, {137,25,1,REQUIRED}, {1625,12,2,REQUIRED}, {1632,12,2,REQUIRED},
    {968,12,2,OPTIONAL}, {4626,12,2,OPTIONAL}, {137,24,1,REQUIRED}, {1625,12,2,REQUIRED},
    {1632,12,2,REQUIRED}, {968,12,2,OPTIONAL}, {4626,12,2,OPTIONAL}, {3045,0,1,REQUIRED},
    {4640,12,2,REQUIRED}, {2101,0,1,OPTIONAL}, {31,0,1,REQUIRED}, {4647,0,1,OPTIONAL},
    {3045,3,1,REQUIRED}, {4640,12,2,REQUIRED}, {2101,3,1,OPTIONAL}, {31,3,1,REQUIRED},
    {4647,3,1,OPTIONAL}, {25,0,1,REQUIRED}, {4711,0,1,OPTIONAL}, {4717,0,1,VARIADIC},
    {2206,25,1,VARIADIC}, {25,24,1,REQUIRED}, {4711,6,0,OPTIONAL}, {2206,24,1,VARIADIC},
    {25,25,1,REQUIRED}, {4711,12,2,OPTIONAL}, {1827,26,3,REQUIRED}, {25,24,1,REQUIRED},
    {4711,12,2,OPTIONAL}, {1827,92,3,REQUIRED}, {4767,25,1,REQUIRED}, {137,24,1,REQUIRED},
    {968,6,0,OPTIONAL}, {4767,24,1,REQUIRED}, {137,28,1,REQUIRED}, {968,6,0,OPTIONAL},
    {4767,28,1,REQUIRED}, {137,29,1,REQUIRED}, {968,6,0,OPTIONAL}, {4767,29,1,REQUIRED},
    {137,30,1,REQUIRED}, {968,6,0,OPTIONAL}, {4767,30,1,REQUIRED}, {137,31,1,REQUIRED},
    {968,6,0,OPTIONAL}, {4767,31,1,REQUIRED}, {0,91,1,REQUIRED}, {2,91,1,REQUIRED},
    {702,91,1,REQUIRED}, {0,91,0,REQUIRED}, {2,91,0,REQUIRED}, {2,91,2,REQUIRED},
    {702,6,3,REQUIRED}, {4903,0,1,REQUIRED}, {4903,3,1,REQUIRED}, {4933,30,1,REQUIRED},
    {4944,30,1,REQUIRED}, {4951,6,0,OPTIONAL}, {4965,30,1,REQUIRED}, {0,93,1,REQUIRED},
    {2,23,2,REQUIRED}, {25,0,1,REQUIRED}, {5124,0,1,REQUIRED}, {55,0,1,REQUIRED},
    {25,25,1,REQUIRED}, {5135,6,2,REQUIRED}, {25,24,1,REQUIRED}, {5135,6,2,REQUIRED},
    {5143,0,1,REQUIRED}, {2715,6,2,REQUIRED}, {0,0,1,REQUIRED}, {215,6,0,REQUIRED},
    {0,1,1,REQUIRED}, {215,6,0,REQUIRED}, {5143,1,1,REQUIRED}, {2715,6,2,REQUIRED},
    {0,2,1,REQUIRED}, {215,6,0,REQUIRED}, {5143,2,1,REQUIRED}, {2715,6,2,REQUIRED},
    {5170,25,1,REQUIRED}, {5170,24,1,REQUIRED}, {5170,28,1,REQUIRED}, {5170,29,1,REQUIRED},
    {5170,30,1,REQUIRED}, {5170,31,1,REQUIRED}, {25,24,1,REQUIRED}, {1711,6,0,OPTIONAL},
    {2,25,1,REQUIRED}, {1874,6,0,OPTIONAL}, {5208,6,0,OPTIONAL}, {5224,6,0,OPTIONAL},
    {2,24,1,REQUIRED}, {1874,6,0,OPTIONAL}, {5208,6,0,OPTIONAL}, {5224,6,0,OPTIONAL},
    {0,75,1,REQUIRED}, {5238,6,0,REQUIRED}, {2,47,2,REQUIRED}, {5251,25,1,REQUIRED},
    {137,24,1,REQUIRED}, {968,6,0,REQUIRED}, {5251,24,1,REQUIRED}, {137,28,1,REQUIRED},
    {968,6,0,REQUIRED}, {5251,28,1,REQUIRED}, {137,29,1,REQUIRED}, {968,6,0,REQUIRED},
    {5251,29,1,REQUIRED}, {137,30,1,REQUIRED}, {968,6,0,REQUIRED}, {5251,30,1,REQUIRED},
    {137,31,1,REQUIRED}, {968,6,0,REQUIRED}, {5251,31,1,REQUIRED}, {0,94,1,REQUIRED},
    {2,94,1,REQUIRED}, {1031,7,1,REQUIRED}, {0,25,2,REQUIRED}, {2,25,2,REQUIRED},
    {31,25,2,REQUIRED}, {1031,7,1,REQUIRED}, {0,24,2,REQUIRED}, {2,24,2,REQUIRED},
    {31,24,2,REQUIRED}, {0,95,1,REQUIRED}, {2,6,0,REQUIRED}, {702,95,1,REQUIRED}, {0,96,1,REQUIRED},
    {2,96,1,REQUIRED}, {0,97,1,REQUIRED}, {2,98,2,REQUIRED}, {0,99,1,REQUIRED}, {2,99,2,REQUIRED},
    {0,100,1,REQUIRED}, {2,101,2,REQUIRED}, {0,96,1,VARIADIC}, {2,23,0,REQUIRED}, {0,98,1,REQUIRED},
    {0,102,1,REQUIRED}, {2,102,2,REQUIRED}, {2,99,2,REQUIRED}, {702,23,0,REQUIRED},
    {0,95,1,REQUIRED}, {0,23,0,REQUIRED}, {702,103,1,REQUIRED}, {213,3,1,REQUIRED},
    {215,3,1,REQUIRED}, {217,3,1,REQUIRED}, {1735,64,1,REQUIRED}, {6765,6,2,REQUIRED},
    {1050,64,0,VARIADIC}, {2206,64,0,VARIADIC}, {1650,25,0,VARIADIC}, {6857,0,0,VARIADIC},
    {137,104,1,REQUIRED}, {6889,104,1,REQUIRED}, {137,104,1,REQUIRED}, {2978,105,0,REQUIRED},
    {25,22,1,REQUIRED}, {2101,22,1,REQUIRED}, {859,22,1,OPTIONAL}, {6913,38,2,OPTIONAL},
    {6924,22,1,OPTIONAL}, {6929,22,1,OPTIONAL}, {6944,38,2,OPTIONAL}, {31,22,1,REQUIRED},
    {6965,22,1,OPTIONAL}, {0,106,1,REQUIRED}, {859,106,1,REQUIRED}, {7073,106,1,REQUIRED},
    {2,106,1,REQUIRED}, {53,3,1,REQUIRED}, {137,0,1,REQUIRED}, {859,0,1,REQUIRED},
    {0,106,1,REQUIRED}, {859,106,1,REQUIRED}, {49,64,1,REQUIRED}, {51,64,1,REQUIRED},
    {53,64,1,REQUIRED}, {1251,107,1,REQUIRED}, {1487,106,2,REQUIRED}, {1255,107,1,OPTIONAL},
    {1281,106,2,REQUIRED}, {0,23,1,REQUIRED}, {1238,37,2,REQUIRED}, {1735,37,2,REQUIRED},
    {51,23,1,OPTIONAL}, {1737,38,3,OPTIONAL}, {1751,23,1,OPTIONAL}, {2370,23,1,OPTIONAL},
    {2380,23,1,OPTIONAL}, {7153,23,1,REQUIRED}, {7161,37,2,REQUIRED}, {7174,23,1,REQUIRED},
    {7182,37,2,REQUIRED}, {2,23,1,OPTIONAL}, {1761,23,1,OPTIONAL}, {2382,23,1,OPTIONAL},
    {49,23,1,REQUIRED}, {51,37,2,REQUIRED}, {3382,23,1,REQUIRED}, {2669,37,2,OPTIONAL},
    {859,23,1,OPTIONAL}, {7237,38,1,REQUIRED}, {7247,38,1,OPTIONAL}, {7259,106,2,REQUIRED},
    {7274,106,2,REQUIRED}, {7293,106,2,OPTIONAL}, {4365,106,2,REQUIRED}, {80,106,2,REQUIRED},
    {1430,38,1,OPTIONAL}, {4022,38,1,OPTIONAL}, {31,106,2,REQUIRED}, {6913,38,1,OPTIONAL},
    {7311,106,2,OPTIONAL}, {0,3,1,REQUIRED}, {859,3,1,OPTIONAL}, {0,0,1,REQUIRED},
    {1238,0,1,REQUIRED}, {51,0,1,OPTIONAL}, {702,0,1,OPTIONAL}, {137,108,1,REQUIRED},
    {1874,12,2,REQUIRED}, {3747,22,3,REQUIRED}, {7465,108,1,OPTIONAL}, {31,22,3,REQUIRED},
    {0,22,1,REQUIRED}, {1238,22,1,REQUIRED}, {859,22,1,OPTIONAL}, {0,25,1,REQUIRED},
    {7537,25,1,REQUIRED}, {2,0,2,REQUIRED}, {0,106,1,REQUIRED}, {4365,106,2,REQUIRED},
    {80,106,2,REQUIRED}, {2471,22,1,REQUIRED}, {2477,22,1,OPTIONAL}, {1121,22,1,OPTIONAL},
    {229,109,2,OPTIONAL}, {238,109,2,OPTIONAL}, {7573,38,3,REQUIRED}, {7583,38,3,REQUIRED},
    {4002,22,1,OPTIONAL}, {4012,22,1,OPTIONAL}, {4022,6,0,OPTIONAL}, {6929,22,1,OPTIONAL},
    {7605,22,1,OPTIONAL}, {7615,23,4,OPTIONAL}, {7623,23,4,OPTIONAL}, {7631,22,1,OPTIONAL},
    {7645,22,1,OPTIONAL}, {7659,38,3,OPTIONAL}, {31,22,1,REQUIRED}, {249,109,2,OPTIONAL},
    {261,109,2,OPTIONAL}, {7673,22,1,OPTIONAL}, {49,22,1,REQUIRED}, {51,47,2,REQUIRED},
    {7884,22,1,REQUIRED}, {49,37,1,REQUIRED}, {51,37,2,REQUIRED}, {3372,106,3,REQUIRED},
    {3382,106,3,REQUIRED}, {2656,37,1,OPTIONAL}, {2669,37,2,OPTIONAL}, {859,106,3,OPTIONAL},
    {2,106,3,REQUIRED}, {49,22,1,REQUIRED}, {51,47,2,REQUIRED}, {3747,22,1,REQUIRED},
    {7465,110,3,OPTIONAL}, {7936,38,4,OPTIONAL}, {859,22,1,OPTIONAL}, {2471,22,1,REQUIRED},
    {2477,22,1,OPTIONAL}, {1121,22,1,OPTIONAL}, {859,22,1,OPTIONAL}, {7986,38,2,OPTIONAL},
    {6929,22,1,OPTIONAL}, {229,22,1,OPTIONAL}, {238,22,1,OPTIONAL}, {6944,38,2,OPTIONAL},
    {8003,38,2,OPTIONAL}, {31,22,1,REQUIRED}, {249,22,1,OPTIONAL}, {261,22,1,OPTIONAL},
    {8021,22,3,OPTIONAL}, {0,111,1,REQUIRED}, {2,112,2,REQUIRED}, {1251,37,1,REQUIRED},
    {1281,37,1,REQUIRED}, {25,37,1,REQUIRED}, {852,37,2,REQUIRED}, {859,106,3,REQUIRED},
    {8085,106,3,REQUIRED}, {8097,106,3,REQUIRED}, {6913,38,4,OPTIONAL}, {8110,37,1,OPTIONAL},
    {8127,37,2,OPTIONAL}, {6924,106,3,OPTIONAL}, {31,106,3,REQUIRED}, {6965,106,3,OPTIONAL},
    {7237,38,1,REQUIRED}, {7247,38,1,OPTIONAL}, {8156,37,2,REQUIRED}, {8177,37,2,REQUIRED},
    {7293,37,2,OPTIONAL}, {8202,37,2,REQUIRED}, {8214,37,2,REQUIRED}, {1430,38,1,OPTIONAL},
    {8225,23,3,REQUIRED}, {8246,23,3,REQUIRED}, {8271,23,3,OPTIONAL}, {8295,23,3,REQUIRED},
    {8307,23,3,REQUIRED}, {8318,37,2,REQUIRED}, {8344,37,2,REQUIRED}, {8374,37,2,OPTIONAL},
    {8403,37,2,REQUIRED}, {8420,37,2,REQUIRED}, {8436,23,3,REQUIRED}, {8450,38,1,REQUIRED},
    {49,37,1,REQUIRED}, {3372,23,2,REQUIRED}, {2656,37,1,REQUIRED}, {51,37,3,REQUIRED},
    {3382,23,2,REQUIRED}, {2669,37,3,REQUIRED}, {53,38,4,OPTIONAL}, {1582,23,2,OPTIONAL},
    {1590,37,5,OPTIONAL}, {2,113,6,REQUIRED}, {49,37,1,REQUIRED}, {8496,23,0,REQUIRED},
    {8504,37,1,OPTIONAL}, {51,37,1,REQUIRED}, {8517,23,0,REQUIRED}, {8525,37,1,OPTIONAL},
    {8538,23,0,REQUIRED}, {8546,37,1,OPTIONAL}, {53,37,1,REQUIRED}, {0,37,1,REQUIRED},
    {1487,23,0,REQUIRED}, {1255,37,1,OPTIONAL}, {1582,23,0,REQUIRED}, {1590,37,1,OPTIONAL},
    {2,37,1,REQUIRED}, {8589,23,1,REQUIRED}, {8597,37,2,REQUIRED}, {1050,113,0,VARIADIC},
    {2,37,2,REQUIRED}, {0,37,1,REQUIRED}, {1487,23,0,REQUIRED}, {1255,37,1,REQUIRED},
    {1582,23,0,REQUIRED}, {1590,37,1,REQUIRED}, {0,37,1,REQUIRED}, {8649,23,0,REQUIRED},
    {8657,37,1,OPTIONAL}, {8589,23,0,REQUIRED}, {8597,37,1,OPTIONAL}, {0,37,1,REQUIRED},
    {8649,23,0,REQUIRED}, {1255,37,1,OPTIONAL}, {1582,23,0,REQUIRED}, {1590,37,1,REQUIRED},
    {1031,7,1,REQUIRED}, {0,37,2,REQUIRED}, {1487,23,3,REQUIRED}, {1255,37,2,REQUIRED},
    {2,37,2,REQUIRED}, {1582,23,3,REQUIRED}, {1590,37,2,REQUIRED}, {8734,23,3,REQUIRED},
    {8742,37,2,REQUIRED}, {702,37,2,REQUIRED}, {1251,106,1,REQUIRED}, {1582,106,1,REQUIRED},
    {1590,114,2,OPTIONAL}, {1281,114,2,REQUIRED}, {25,22,1,REQUIRED}, {4022,6,2,REQUIRED},
    {4002,22,1,REQUIRED}, {4012,22,1,REQUIRED}, {31,22,1,REQUIRED}, {0,106,1,REQUIRED},
    {4365,106,2,REQUIRED}, {80,106,2,REQUIRED}, {7073,106,1,REQUIRED}, {859,106,1,OPTIONAL},
    {2,106,1,REQUIRED}, {8797,106,1,OPTIONAL}, {25,22,1,REQUIRED}, {7073,22,1,REQUIRED},
    {4365,22,1,REQUIRED}, {80,22,1,OPTIONAL}, {859,22,1,OPTIONAL}, {31,22,1,REQUIRED},
    {528,23,2,OPTIONAL}, {4565,23,2,OPTIONAL}, {8813,22,1,OPTIONAL}, {25,22,1,REQUIRED},
    {7073,22,1,REQUIRED}, {4365,22,1,REQUIRED}, {859,22,1,OPTIONAL}, {2,91,1,REQUIRED},
    {0,8,1,REQUIRED}, {1711,6,0,OPTIONAL}, {2,8,1,REQUIRED}
};

static const attribute attributes[] = {
    {4,7,0}, {55,2,0}, {60,2,0}, {4,7,0}, {55,2,0}, {60,2,0}, {74,1,0}, {80,1,0}, {108,2,0},
    {55,2,0}, {150,2,0}, {55,2,0}, {150,2,0}, {166,2,0}, {292,2,0}, {302,2,0}, {315,2,0}, {327,2,0},
    {349,1,0}, {355,1,0}, {363,2,0}, {292,2,0}, {302,2,0}, {408,2,0}, {315,2,0}, {327,2,0},
    {425,2,0}, {349,1,0}, {355,1,0}, {363,2,0}, {443,3,0}, {452,7,1}, {465,7,0}, {470,7,0},
    {443,3,0}, {490,2,0}, {452,7,1}, {465,7,0}, {470,7,0}, {443,3,0}, {508,2,0}, {490,2,0},
    {452,7,1}, {465,7,0}, {470,7,0}, {443,3,0}, {508,2,0}, {490,2,0}, {518,7,0}, {452,7,1},
    {465,7,0}, {470,7,0}, {4,7,1}, {558,1,0}, {566,2,0}, {574,1,0}, {583,2,0}, {558,1,0}, {566,2,0},
    {574,1,0}, {583,2,0}, {558,1,0}, {574,1,0}, {583,2,0}, {558,1,0}, {574,1,0}, {558,1,0},
    {574,1,0}, {656,2,0}, {670,2,0}, {676,1,0}, {691,2,1}, {704,3,1}, {766,2,0}, {782,2,0},
    {691,3,1}, {811,2,0}, {691,2,1}, {820,3,0}, {811,2,0}, {691,2,1}, {811,2,0}, {820,3,0},
    {811,2,0}, {889,3,0}, {889,3,0}, {920,2,0}, {74,1,0}, {968,7,0}, {4,7,0}, {987,1,0}, {991,1,0},
    {987,1,0}, {991,1,0}, {518,7,0}, {465,7,0}, {470,7,0}, {55,2,0}, {55,2,1}, {55,2,1}, {1093,2,0},
    {1121,4,1}, {1136,4,0}, {1121,4,0}, {1136,4,0}, {1121,4,0}, {1149,1,0}, {1161,6,0}, {1174,2,0},
    {1184,7,0}, {1195,3,0}, {1208,8,0}, {1121,4,0}, {443,3,0}, {518,7,0}, {1240,2,0}, {452,7,0},
    {465,7,0}, {470,7,0}, {443,3,0}, {518,7,0}, {1240,2,0}, {452,7,0}, {1295,7,0}, {1310,7,0},
    {465,7,0}, {470,7,0}, {1346,7,0}, {349,7,0}, {1358,2,0}, {1368,2,0}, {55,2,0}, {1402,2,0},
    {1410,2,0}, {1402,2,0}, {1410,2,0}, {518,7,0}, {1240,2,0}, {452,7,0}, {1435,2,0}, {465,7,0},
    {470,7,0}, {1459,2,1}, {1459,2,1}, {1482,3,0}, {55,2,0}, {1512,2,0}, {55,2,0}, {1512,2,0},
    {1523,2,0}, {1536,3,1}, {1523,2,0}, {950,7,1}, {4,7,0}, {566,2,0}, {1568,1,0}, {566,2,0},
    {1568,1,0}, {1568,1,0}, {676,2,0}, {1664,3,1}, {74,1,0}, {4,7,0}, {670,2,0}, {1711,2,0},
    {1765,6,0}, {1782,6,0}, {1798,8,0}, {1810,1,0}, {704,3,0}, {1815,2,0}, {1827,2,0}, {1765,6,0},
    {1782,6,0}, {1798,8,0}, {1810,1,0}, {704,3,0}, {1815,2,0}, {1847,2,0}, {1827,2,0}, {1765,6,0},
    {1782,6,0}, {1798,8,0}, {1810,1,0}, {704,3,0}, {1815,2,0}, {1847,2,0}, {1765,6,0}, {1782,6,0},
    {1798,8,0}, {1810,1,0}, {704,3,0}, {1815,2,0}, {1867,2,0}, {1847,2,0}, {1913,2,0}, {1924,3,0},
    {74,1,0}, {80,1,0}, {60,2,0}, {1947,2,0}, {1954,2,0}, {74,1,0}, {80,1,0}, {1947,2,0},
    {1954,2,0}, {1984,1,0}, {1984,2,0}, {108,2,0}, {1482,3,0}, {2036,3,0}, {558,1,0}, {2060,2,1},
    {558,1,0}, {2060,2,1}, {2090,2,0}, {1954,2,0}, {74,1,0}, {80,1,0}, {766,2,0}, {782,2,0},
    {74,1,0}, {80,1,0}, {4,7,0}, {2214,5,1}, {2226,5,1}, {2262,3,0}, {859,6,0}, {349,1,0}, {4,7,0},
    {558,1,0}, {558,1,0}, {2322,2,0}, {2338,2,0}, {74,1,0}, {80,1,0}, {859,1,0}, {98,2,1},
    {1765,6,0}, {1782,6,0}, {1798,8,0}, {1810,1,0}, {704,3,0}, {1815,2,0}, {2386,2,0}, {1827,2,0},
    {1765,6,0}, {1782,6,0}, {1798,8,0}, {1810,1,0}, {704,3,0}, {1815,2,0}, {2386,2,0}, {1765,6,0},
    {1782,6,0}, {1798,8,0}, {1810,1,0}, {704,3,0}, {1815,2,0}, {2386,2,0}, {1867,2,0}, {55,2,0},
    {558,1,0}, {2090,2,0}, {2487,2,0}, {302,2,1}, {315,2,1}, {349,1,0}, {2498,3,0}, {2487,2,0},
    {302,2,1}, {315,2,1}, {349,1,0}, {2498,3,0}, {2533,2,0}, {2616,5,1}, {55,2,0}, {1984,2,0},
    {443,3,0}, {452,7,0}, {1984,1,0}, {465,7,0}, {470,7,0}, {443,3,0}, {452,7,1}, {1984,2,0},
    {465,7,0}, {470,7,0}, {443,3,0}, {508,2,0}, {518,7,0}, {452,7,1}, {1984,2,0}, {465,7,0},
    {470,7,0}, {443,3,0}, {452,7,1}, {465,7,0}, {2723,2,0}, {470,7,0}, {443,3,0}, {508,2,0},
    {518,7,0}, {452,7,1}, {465,7,0}, {2723,2,0}, {470,7,0}, {2742,7,1}, {2755,1,0}, {452,7,1},
    {465,7,0}, {470,7,0}, {2792,2,0}, {2808,2,0}, {968,7,0}, {558,1,0}, {766,2,0}, {2937,2,0},
    {670,2,0}, {2950,2,0}, {676,1,0}, {2990,2,0}, {3003,3,0}, {3126,2,0}, {3193,13,0}, {55,2,0},
    {3260,2,0}, {3265,2,0}, {3276,2,0}, {3288,2,0}, {1482,3,0}, {3299,7,1}, {1121,1,0}, {1482,3,0},
    {465,7,1}, {1121,1,0}, {1482,3,0}, {55,2,0}, {811,2,0}, {55,2,0}, {1512,2,0}, {1523,2,0},
    {811,2,0}, {55,2,0}, {1512,2,0}, {1523,2,0}, {3419,2,0}, {811,2,0}, {1765,6,0}, {1782,6,0},
    {1798,8,0}, {1810,1,0}, {704,3,0}, {1815,2,0}, {1765,6,0}, {1782,6,0}, {1798,8,0}, {1810,1,0},
    {704,3,0}, {1815,2,0}, {1867,2,0}, {670,2,0}, {528,1,0}, {349,1,0}, {676,1,0}, {950,7,1},
    {670,2,0}, {528,1,0}, {349,1,0}, {676,1,0}, {670,2,0}, {3480,1,0}, {3485,1,0}, {676,1,0},
    {950,7,1}, {670,2,0}, {3480,1,0}, {3485,1,0}, {676,1,0}, {2090,2,0}, {968,7,0}, {150,2,0},
    {150,2,0}, {3565,2,0}, {3692,3,0}, {4,7,0}, {950,7,0}, {3737,2,0}, {3771,3,0}, {3802,1,0},
    {3816,2,0}, {3832,1,0}, {1482,3,0}, {3852,3,0}, {3865,2,0}, {968,7,0}, {3771,3,0}, {3802,1,0},
    {3816,2,0}, {3832,1,0}, {3875,3,0}, {1482,3,0}, {3852,3,0}, {3900,2,0}, {3911,2,0}, {1482,3,0},
    {3951,2,0}, {3965,2,0}, {3978,2,0}, {2755,1,0}, {3771,3,0}, {1482,3,0}, {3951,2,0}, {3965,2,0},
    {3978,2,0}, {2755,1,0}, {4035,2,0}, {4047,2,0}, {4057,2,0}, {1410,2,0}, {349,1,0}, {2616,5,1},
    {4213,7,0}, {4224,2,1}, {2616,5,1}, {4224,2,1}, {4245,7,0}, {4261,7,0}, {4283,7,0}, {4300,7,0},
    {55,2,0}, {3003,3,0}, {3003,3,0}, {74,1,0}, {4,7,0}, {4365,1,0}, {74,1,0}, {4365,1,0},
    {670,2,0}, {4535,2,0}, {3521,2,0}, {859,1,0}, {4539,1,0}, {968,7,0}, {1632,7,1}, {1625,7,1},
    {55,2,0}, {4711,7,0}, {55,2,0}, {4734,2,0}, {4797,3,0}, {4816,2,0}, {4834,3,0}, {4841,8,0},
    {4868,3,0}, {4878,2,0}, {55,2,0}, {1482,3,0}, {4993,2,1}, {5009,2,1}, {5024,2,1}, {1482,3,1},
    {5040,7,1}, {5053,7,1}, {5067,7,0}, {5079,8,0}, {2101,6,0}, {55,2,0}, {1711,2,1}, {55,2,0},
    {5155,2,0}, {5163,2,0}, {5181,7,0}, {5196,2,0}, {55,2,0}, {5163,2,0}, {55,2,0}, {3260,2,0},
    {3265,2,0}, {3288,2,0}, {968,7,1}, {5270,1,1}, {1482,3,0}, {5283,1,1}, {1482,3,0}, {3747,6,1},
    {5347,1,0}, {5367,3,0}, {5375,3,0}, {5384,2,0}, {5400,7,0}, {5412,8,0}, {5425,2,0}, {5439,3,0},
    {5469,7,0}, {5486,8,0}, {5519,7,0}, {5553,6,0}, {5574,7,0}, {5595,1,0}, {5616,2,0}, {5645,8,0},
    {5425,2,0}, {5439,3,0}, {5674,1,0}, {5425,2,0}, {5439,3,0}, {5688,6,0}, {5700,7,0}, {5712,8,0},
    {5725,6,0}, {5739,7,0}, {5753,8,0}, {5674,1,0}, {5425,2,0}, {5439,3,0}, {5768,4,0}, {5688,6,0},
    {5700,7,0}, {5712,8,0}, {5783,4,0}, {5725,6,0}, {5739,7,0}, {5753,8,0}, {5795,4,0}, {5809,7,0},
    {5826,8,0}, {5846,6,1}, {5859,6,0}, {5870,2,0}, {5882,3,0}, {5846,6,0}, {5859,6,0}, {5882,3,0},
    {5914,2,0}, {5938,3,0}, {5400,7,0}, {5412,8,0}, {5954,2,0}, {5809,7,0}, {5826,8,0}, {5846,6,0},
    {5974,6,0}, {5988,3,0}, {5882,3,0}, {6000,6,0}, {6007,6,0}, {6014,6,0}, {6018,6,0}, {6034,7,0},
    {5846,6,0}, {5974,6,0}, {5988,3,0}, {6066,2,0}, {6077,2,0}, {5882,3,0}, {6014,6,0}, {6018,6,0},
    {1423,6,0}, {349,6,0}, {6107,2,0}, {6126,7,1}, {6141,4,1}, {6154,4,0}, {6172,2,0}, {6182,7,1},
    {6199,7,1}, {6218,7,1}, {6235,4,0}, {6250,7,0}, {6282,4,1}, {6294,4,1}, {6307,7,1}, {6323,7,1},
    {5882,2,0}, {6341,7,1}, {6365,6,0}, {6377,7,0}, {6387,7,0}, {6401,7,0}, {6415,6,0}, {6429,7,0},
    {5826,8,0}, {6199,7,0}, {6218,7,0}, {6235,6,0}, {6250,7,0}, {6282,8,0}, {6448,7,0}, {6462,7,0},
    {6323,7,0}, {6476,6,0}, {5882,3,0}, {6365,6,0}, {6512,4,0}, {6377,7,0}, {6387,7,0}, {6401,7,0},
    {6415,6,0}, {6534,4,0}, {6429,7,0}, {5826,8,0}, {6199,7,0}, {6218,7,0}, {6235,6,0}, {6558,4,0},
    {6250,7,0}, {6282,8,0}, {6448,7,0}, {6462,7,0}, {6323,7,0}, {6476,6,0}, {6583,4,0}, {5882,3,0},
    {6107,3,0}, {6365,6,0}, {6172,2,0}, {6199,7,0}, {6218,7,0}, {6235,6,0}, {6250,7,0}, {6282,8,0},
    {6448,7,0}, {6462,7,0}, {6323,7,0}, {6476,6,0}, {5882,3,0}, {6606,7,0}, {6617,7,0}, {6632,7,0},
    {6647,6,0}, {6107,3,0}, {6365,6,0}, {6512,4,0}, {6172,2,0}, {6199,7,0}, {6218,7,0}, {6235,6,0},
    {6558,4,0}, {6250,7,0}, {6282,8,0}, {6448,7,0}, {6462,7,0}, {6323,7,0}, {6476,6,0}, {6583,4,0},
    {5882,3,0}, {6606,7,0}, {6617,7,0}, {6632,7,0}, {6647,6,0}, {6684,4,0}, {6429,7,0}, {5826,8,0},
    {6716,5,0}, {349,1,0}, {6725,5,0}, {363,2,0}, {6767,1,0}, {558,1,0}, {6780,1,0}, {74,1,0},
    {80,1,0}, {558,1,0}, {6780,1,0}, {6830,1,0}, {6865,8,1}, {1281,3,1}, {6868,8,0}, {74,1,1},
    {80,1,1}, {1482,3,1}, {6780,1,1}, {6905,3,1}, {6973,2,0}, {6983,1,0}, {4047,2,1}, {7001,2,0},
    {7027,7,0}, {4057,2,0}, {349,1,0}, {7044,2,0}, {55,2,0}, {7095,2,1}, {7140,3,0}, {558,1,0},
    {7325,2,0}, {889,3,0}, {7374,6,0}, {443,3,0}, {518,7,0}, {1240,2,0}, {452,7,0}, {465,7,0},
    {470,7,0}, {889,3,0}, {1765,1,0}, {1782,1,0}, {7402,1,0}, {74,1,0}, {80,1,0}, {1947,2,0},
    {1954,2,0}, {74,1,0}, {1947,2,0}, {1954,2,0}, {7429,2,0}, {7441,2,0}, {3260,2,0}, {1512,2,0},
    {7477,2,0}, {7489,2,0}, {889,2,1}, {7542,2,0}, {558,1,0}, {7556,2,1}, {7683,2,0}, {6973,2,0},
    {7690,1,0}, {7705,3,0}, {7718,2,0}, {302,2,1}, {7737,2,0}, {4047,2,1}, {7755,1,0}, {7770,1,0},
    {7786,2,0}, {7796,2,0}, {349,1,0}, {7815,2,0}, {7836,2,0}, {355,1,0}, {7851,3,0}, {215,2,1},
    {7891,2,1}, {1512,2,1}, {7893,2,1}, {656,2,0}, {1954,2,0}, {215,2,1}, {7891,2,1}, {7942,2,0},
    {3260,2,0}, {1512,2,1}, {7957,2,0}, {6983,1,0}, {4047,2,1}, {349,1,0}, {7044,2,0}, {8043,2,0},
    {676,2,0}, {443,3,0}, {508,2,0}, {518,7,0}, {452,7,1}, {465,7,0}, {470,7,0}, {6973,2,0},
    {6983,1,0}, {4047,2,1}, {7001,2,0}, {349,1,0}, {7044,2,0}, {74,1,0}, {1947,2,0}, {1954,2,0},
    {443,3,0}, {508,2,0}, {7542,2,0}, {490,2,0}, {452,7,1}, {465,7,0}, {470,7,0}, {443,3,0},
    {7542,2,0}, {518,7,0}, {1240,2,0}, {452,7,0}, {465,7,0}, {470,7,0}, {7542,2,0}, {55,2,0},
    {8713,2,1}, {4035,2,0}, {8778,2,0}, {4047,2,0}, {4057,2,0}, {349,1,0}, {8889,2,1}, {8894,2,1},
    {8905,3,1}, {8915,8,0}, {8926,3,0}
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
    {20,381,25,STANDARD,{41,7,3},{37,4,1},21,9}, /* Attention */
    {20,478,1,STANDARD,{0,1,1},{1,1,1},30,4}, /* AveragePool */
    {20,478,7,STANDARD,{0,1,1},{1,1,1},34,5}, /* AveragePool */
    {20,478,10,STANDARD,{0,1,1},{1,1,1},39,6}, /* AveragePool */
    {20,478,11,STANDARD,{0,1,1},{1,1,1},39,6}, /* AveragePool */
    {20,478,19,STANDARD,{0,1,1},{1,1,1},45,7}, /* AveragePool */
    {20,478,22,STANDARD,{48,1,1},{49,1,1},45,7}, /* AveragePool */
    {20,591,1,STANDARD,{50,5,5},{55,5,1},52,5}, /* BatchNormalization */
    {20,591,6,STANDARD,{50,5,5},{55,5,1},57,4}, /* BatchNormalization */
    {20,591,7,STANDARD,{50,5,5},{55,5,1},61,3}, /* BatchNormalization */
    {20,591,9,STANDARD,{50,5,5},{55,5,1},64,2}, /* BatchNormalization */
    {20,591,14,STANDARD,{60,5,5},{65,3,1},66,3}, /* BatchNormalization */
    {20,591,15,STANDARD,{68,5,5},{73,3,1},66,3}, /* BatchNormalization */
    {20,681,15,STANDARD,{6,1,1},{76,1,1},69,2}, /* Bernoulli */
    {20,681,22,STANDARD,{8,1,1},{76,1,1},69,2}, /* Bernoulli */
    {20,694,26,STANDARD,{77,1,1},{78,1,1},71,1}, /* BitCast */
    {20,714,11,STANDARD,{79,2,2},{81,1,1},72,1}, /* BitShift */
    {20,714,28,STANDARD,{82,2,2},{84,1,1},72,1}, /* BitShift */
    {20,723,18,STANDARD,{85,2,2},{87,1,1},1,0}, /* BitwiseAnd */
    {20,734,18,STANDARD,{88,1,1},{89,1,1},1,0}, /* BitwiseNot */
    {20,745,18,STANDARD,{85,2,2},{87,1,1},1,0}, /* BitwiseOr */
    {20,755,18,STANDARD,{85,2,2},{87,1,1},1,0}, /* BitwiseXor */
    {20,791,17,STANDARD,{90,1,1},{91,1,1},73,2}, /* BlackmanWindow */
    {20,806,1,STANDARD,{92,1,1},{93,1,1},75,1}, /* Cast */
    {20,806,6,STANDARD,{92,1,1},{93,1,1},71,1}, /* Cast */
    {20,806,9,STANDARD,{94,1,1},{95,1,1},71,1}, /* Cast */
    {20,806,13,STANDARD,{96,1,1},{97,1,1},71,1}, /* Cast */
    {20,806,19,STANDARD,{98,1,1},{99,1,1},76,2}, /* Cast */
    {20,806,21,STANDARD,{100,1,1},{101,1,1},76,2}, /* Cast */
    {20,806,23,STANDARD,{102,1,1},{103,1,1},76,2}, /* Cast */
    {20,806,24,STANDARD,{104,1,1},{105,1,1},78,3}, /* Cast */
    {20,806,25,STANDARD,{106,1,1},{107,1,1},78,3}, /* Cast */
    {20,806,28,STANDARD,{108,1,1},{109,1,1},78,3}, /* Cast */
    {20,843,15,STANDARD,{110,2,2},{97,1,1},1,0}, /* CastLike */
    {20,843,19,STANDARD,{112,2,2},{99,1,1},81,1}, /* CastLike */
    {20,843,21,STANDARD,{114,2,2},{101,1,1},81,1}, /* CastLike */
    {20,843,23,STANDARD,{116,2,2},{103,1,1},81,1}, /* CastLike */
    {20,843,24,STANDARD,{118,2,2},{105,1,1},82,2}, /* CastLike */
    {20,843,25,STANDARD,{120,2,2},{107,1,1},82,2}, /* CastLike */
    {20,900,27,STANDARD,{122,4,2},{126,2,2},84,1}, /* CausalConvWithState */
    {20,900,29,STANDARD,{122,4,2},{126,2,2},85,2}, /* CausalConvWithState */
    {20,929,1,STANDARD,{0,1,1},{1,1,1},0,1}, /* Ceil */
    {20,929,6,STANDARD,{0,1,1},{1,1,1},1,0}, /* Ceil */
    {20,929,13,STANDARD,{48,1,1},{49,1,1},1,0}, /* Ceil */
    {20,934,12,STANDARD,{128,1,1},{129,1,1},87,1}, /* Celu */
    {20,934,28,STANDARD,{48,1,1},{49,1,1},87,1}, /* Celu */
    {20,973,18,STANDARD,{130,2,2},{132,1,1},88,1}, /* CenterCropPad */
    {20,995,1,STANDARD,{6,1,1},{7,1,1},89,3}, /* Clip */
    {20,995,6,STANDARD,{6,1,1},{7,1,1},92,2}, /* Clip */
    {20,995,11,STANDARD,{133,3,1},{7,1,1},1,0}, /* Clip */
    {20,995,12,STANDARD,{136,3,1},{139,1,1},1,0}, /* Clip */
    {20,995,13,STANDARD,{140,3,1},{143,1,1},1,0}, /* Clip */
    {20,1024,18,STANDARD,{144,3,3},{147,1,1},94,3}, /* Col2Im */
    {20,1041,9,STANDARD,{148,2,2},{150,1,1},97,1}, /* Compress */
    {20,1041,11,STANDARD,{148,2,2},{150,1,1},97,1}, /* Compress */
    {20,1041,28,STANDARD,{151,2,2},{147,1,1},97,1}, /* Compress */
    {20,1071,1,STANDARD,{153,1,1},{154,1,1},97,1}, /* Concat */
    {20,1071,4,STANDARD,{155,1,1},{156,1,1},98,1}, /* Concat */
    {20,1071,11,STANDARD,{155,1,1},{156,1,1},98,1}, /* Concat */
    {20,1071,13,STANDARD,{157,1,1},{158,1,1},98,1}, /* Concat */
    {20,1102,11,STANDARD,{159,1,1},{160,1,1},99,2}, /* ConcatFromSequence */
    {20,1127,1,STANDARD,{161,0,0},{7,1,1},101,1}, /* Constant */
    {20,1127,9,STANDARD,{161,0,0},{150,1,1},101,1}, /* Constant */
    {20,1127,11,STANDARD,{161,0,0},{150,1,1},102,2}, /* Constant */
    {20,1127,12,STANDARD,{161,0,0},{150,1,1},104,8}, /* Constant */
    {20,1127,13,STANDARD,{161,0,0},{147,1,1},104,8}, /* Constant */
    {20,1127,19,STANDARD,{161,0,0},{161,1,1},104,8}, /* Constant */
    {20,1127,21,STANDARD,{161,0,0},{162,1,1},104,8}, /* Constant */
    {20,1127,23,STANDARD,{161,0,0},{163,1,1},104,8}, /* Constant */
    {20,1127,24,STANDARD,{161,0,0},{164,1,1},104,8}, /* Constant */
    {20,1127,25,STANDARD,{161,0,0},{165,1,1},104,8}, /* Constant */
    {20,1222,9,STANDARD,{166,1,1},{93,1,1},112,1}, /* ConstantOfShape */
    {20,1222,20,STANDARD,{166,1,1},{167,1,1},112,1}, /* ConstantOfShape */
    {20,1222,21,STANDARD,{166,1,1},{168,1,1},112,1}, /* ConstantOfShape */
    {20,1222,23,STANDARD,{166,1,1},{169,1,1},112,1}, /* ConstantOfShape */
    {20,1222,24,STANDARD,{166,1,1},{170,1,1},112,1}, /* ConstantOfShape */
    {20,1222,25,STANDARD,{166,1,1},{171,1,1},112,1}, /* ConstantOfShape */
    {20,1246,1,STANDARD,{172,3,2},{1,1,1},113,6}, /* Conv */
    {20,1246,11,STANDARD,{172,3,2},{1,1,1},113,6}, /* Conv */
    {20,1246,22,STANDARD,{175,3,2},{49,1,1},113,6}, /* Conv */
    {20,1283,10,STANDARD,{178,4,2},{182,1,1},113,6}, /* ConvInteger */
    {20,1323,1,STANDARD,{172,3,2},{1,1,1},119,8}, /* ConvTranspose */
    {20,1323,11,STANDARD,{172,3,2},{1,1,1},119,8}, /* ConvTranspose */
    {20,1323,22,STANDARD,{175,3,2},{49,1,1},119,8}, /* ConvTranspose */
    {20,1337,7,STANDARD,{6,1,1},{7,1,1},1,0}, /* Cos */
    {20,1337,22,STANDARD,{8,1,1},{9,1,1},1,0}, /* Cos */
    {20,1341,9,STANDARD,{6,1,1},{7,1,1},1,0}, /* Cosh */
    {20,1341,22,STANDARD,{8,1,1},{9,1,1},1,0}, /* Cosh */
    {20,1353,1,EXTENSION,{6,1,1},{7,1,1},127,2}, /* Crop */
    {20,1376,26,STANDARD,{183,2,2},{185,1,1},129,2}, /* CumProd */
    {20,1384,11,STANDARD,{186,2,2},{188,1,1},129,2}, /* CumSum */
    {20,1384,14,STANDARD,{183,2,2},{185,1,1},129,2}, /* CumSum */
    {20,1419,17,STANDARD,{189,2,1},{9,1,1},131,3}, /* DFT */
    {20,1419,20,STANDARD,{191,3,1},{9,1,1},134,2}, /* DFT */
    {20,1448,19,STANDARD,{194,5,3},{1,1,1},136,6}, /* DeformConv */
    {20,1448,22,STANDARD,{199,5,3},{49,1,1},136,6}, /* DeformConv */
    {20,1469,1,STANDARD,{204,1,1},{150,1,1},142,1}, /* DepthToSpace */
    {20,1469,11,STANDARD,{204,1,1},{150,1,1},143,2}, /* DepthToSpace */
    {20,1469,13,STANDARD,{205,1,1},{147,1,1},143,2}, /* DepthToSpace */
    {20,1469,28,STANDARD,{205,1,1},{147,1,1},143,2}, /* DepthToSpace */
    {20,1495,10,STANDARD,{206,3,2},{209,1,1},1,0}, /* DequantizeLinear */
    {20,1495,13,STANDARD,{206,3,2},{209,1,1},97,1}, /* DequantizeLinear */
    {20,1495,19,STANDARD,{210,3,2},{213,1,1},97,1}, /* DequantizeLinear */
    {20,1495,21,STANDARD,{214,3,2},{213,1,1},145,2}, /* DequantizeLinear */
    {20,1495,23,STANDARD,{217,3,2},{220,1,1},147,3}, /* DequantizeLinear */
    {20,1495,24,STANDARD,{221,3,2},{220,1,1},147,3}, /* DequantizeLinear */
    {20,1495,25,STANDARD,{224,3,2},{220,1,1},147,3}, /* DequantizeLinear */
    {20,1495,28,STANDARD,{227,3,2},{220,1,1},147,3}, /* DequantizeLinear */
    {20,1543,29,STANDARD,{230,1,1},{231,1,1},150,3}, /* DequantizePacked */
    {20,1560,11,STANDARD,{0,1,1},{1,1,1},1,0}, /* Det */
    {20,1560,22,STANDARD,{48,1,1},{49,1,1},1,0}, /* Det */
    {20,1564,1,STANDARD,{10,2,2},{12,1,1},1,3}, /* Div */
    {20,1564,6,STANDARD,{13,2,2},{15,1,1},4,2}, /* Div */
    {20,1564,7,STANDARD,{13,2,2},{15,1,1},1,0}, /* Div */
    {20,1564,13,STANDARD,{16,2,2},{18,1,1},1,0}, /* Div */
    {20,1564,14,STANDARD,{19,2,2},{21,1,1},1,0}, /* Div */
    {20,1574,1,STANDARD,{232,1,1},{233,2,1},153,3}, /* Dropout */
    {20,1574,6,STANDARD,{232,1,1},{233,2,1},156,2}, /* Dropout */
    {20,1574,7,STANDARD,{232,1,1},{233,2,1},158,1}, /* Dropout */
    {20,1574,10,STANDARD,{232,1,1},{235,2,1},158,1}, /* Dropout */
    {20,1574,12,STANDARD,{237,3,1},{240,2,1},159,1}, /* Dropout */
    {20,1574,13,STANDARD,{242,3,1},{245,2,1},159,1}, /* Dropout */
    {20,1574,22,STANDARD,{247,3,1},{250,2,1},159,1}, /* Dropout */
    {20,1603,11,STANDARD,{252,1,1},{253,3,3},1,0}, /* DynamicQuantizeLinear */
    {20,1637,1,EXTENSION,{256,4,3},{150,1,1},1,0}, /* DynamicSlice */
    {20,1673,12,STANDARD,{260,1,1},{261,1,1},160,1}, /* Einsum */
    {20,1673,28,STANDARD,{262,1,1},{263,1,1},160,1}, /* Einsum */
    {20,1680,1,STANDARD,{0,1,1},{1,1,1},161,2}, /* Elu */
    {20,1680,6,STANDARD,{0,1,1},{1,1,1},87,1}, /* Elu */
    {20,1680,22,STANDARD,{48,1,1},{49,1,1},87,1}, /* Elu */
    {20,1684,1,STANDARD,{264,2,2},{27,1,1},4,2}, /* Equal */
    {20,1684,7,STANDARD,{264,2,2},{27,1,1},1,0}, /* Equal */
    {20,1684,11,STANDARD,{266,2,2},{27,1,1},1,0}, /* Equal */
    {20,1684,13,STANDARD,{268,2,2},{27,1,1},1,0}, /* Equal */
    {20,1684,19,STANDARD,{270,2,2},{27,1,1},1,0}, /* Equal */
    {20,1690,9,STANDARD,{272,1,1},{139,1,1},1,0}, /* Erf */
    {20,1690,13,STANDARD,{8,1,1},{9,1,1},1,0}, /* Erf */
    {20,1694,1,STANDARD,{6,1,1},{7,1,1},0,1}, /* Exp */
    {20,1694,6,STANDARD,{6,1,1},{7,1,1},1,0}, /* Exp */
    {20,1694,13,STANDARD,{8,1,1},{9,1,1},1,0}, /* Exp */
    {20,1698,8,STANDARD,{273,2,2},{150,1,1},1,0}, /* Expand */
    {20,1698,13,STANDARD,{275,2,2},{147,1,1},1,0}, /* Expand */
    {20,1705,29,STANDARD,{8,1,1},{9,1,1},1,0}, /* Expm1 */
    {20,1713,9,STANDARD,{92,1,1},{93,1,1},163,2}, /* EyeLike */
    {20,1713,22,STANDARD,{277,1,1},{76,1,1},163,2}, /* EyeLike */
    {20,1721,1,STANDARD,{6,1,1},{7,1,1},97,1}, /* Flatten */
    {20,1721,9,STANDARD,{204,1,1},{150,1,1},97,1}, /* Flatten */
    {20,1721,11,STANDARD,{204,1,1},{150,1,1},97,1}, /* Flatten */
    {20,1721,13,STANDARD,{205,1,1},{147,1,1},97,1}, /* Flatten */
    {20,1721,21,STANDARD,{278,1,1},{162,1,1},97,1}, /* Flatten */
    {20,1721,23,STANDARD,{279,1,1},{163,1,1},97,1}, /* Flatten */
    {20,1721,24,STANDARD,{280,1,1},{164,1,1},97,1}, /* Flatten */
    {20,1721,25,STANDARD,{281,1,1},{165,1,1},97,1}, /* Flatten */
    {20,1729,1,STANDARD,{0,1,1},{1,1,1},0,1}, /* Floor */
    {20,1729,6,STANDARD,{0,1,1},{1,1,1},1,0}, /* Floor */
    {20,1729,13,STANDARD,{48,1,1},{49,1,1},1,0}, /* Floor */
    {20,1843,1,STANDARD,{282,6,3},{288,2,2},165,7}, /* GRU */
    {20,1843,3,STANDARD,{282,6,3},{290,2,0},172,8}, /* GRU */
    {20,1843,7,STANDARD,{282,6,3},{290,2,0},180,7}, /* GRU */
    {20,1843,14,STANDARD,{282,6,3},{290,2,0},187,8}, /* GRU */
    {20,1843,22,STANDARD,{292,6,3},{298,2,0},187,8}, /* GRU */
    {20,1882,1,STANDARD,{300,2,2},{150,1,1},97,1}, /* Gather */
    {20,1882,11,STANDARD,{300,2,2},{150,1,1},97,1}, /* Gather */
    {20,1882,13,STANDARD,{302,2,2},{147,1,1},97,1}, /* Gather */
    {20,1889,11,STANDARD,{300,2,2},{150,1,1},97,1}, /* GatherElements */
    {20,1889,13,STANDARD,{302,2,2},{147,1,1},97,1}, /* GatherElements */
    {20,1904,11,STANDARD,{304,2,2},{150,1,1},1,0}, /* GatherND */
    {20,1904,12,STANDARD,{304,2,2},{150,1,1},195,1}, /* GatherND */
    {20,1904,13,STANDARD,{306,2,2},{147,1,1},195,1}, /* GatherND */
    {20,1904,29,STANDARD,{302,2,2},{147,1,1},195,1}, /* GatherND */
    {20,1936,29,STANDARD,{308,2,2},{49,1,1},196,1}, /* GeGLU */
    {20,1942,20,STANDARD,{48,1,1},{49,1,1},196,1}, /* Gelu */
    {20,1961,1,STANDARD,{310,3,3},{1,1,1},197,5}, /* Gemm */
    {20,1961,6,STANDARD,{310,3,3},{1,1,1},197,5}, /* Gemm */
    {20,1961,7,STANDARD,{310,3,3},{1,1,1},202,4}, /* Gemm */
    {20,1961,9,STANDARD,{313,3,3},{316,1,1},202,4}, /* Gemm */
    {20,1961,11,STANDARD,{317,3,2},{316,1,1},202,4}, /* Gemm */
    {20,1961,13,STANDARD,{320,3,2},{323,1,1},202,4}, /* Gemm */
    {20,1961,29,STANDARD,{320,3,2},{323,1,1},202,4}, /* Gemm */
    {20,1966,1,STANDARD,{0,1,1},{1,1,1},1,0}, /* GlobalAveragePool */
    {20,1966,22,STANDARD,{48,1,1},{49,1,1},1,0}, /* GlobalAveragePool */
    {20,1986,1,STANDARD,{0,1,1},{1,1,1},206,1}, /* GlobalLpPool */
    {20,1986,2,STANDARD,{0,1,1},{1,1,1},207,1}, /* GlobalLpPool */
    {20,1986,22,STANDARD,{48,1,1},{49,1,1},207,1}, /* GlobalLpPool */
    {20,1999,1,STANDARD,{0,1,1},{1,1,1},1,0}, /* GlobalMaxPool */
    {20,1999,22,STANDARD,{48,1,1},{49,1,1},1,0}, /* GlobalMaxPool */
    {20,2013,1,STANDARD,{10,2,2},{27,1,1},4,2}, /* Greater */
    {20,2013,7,STANDARD,{10,2,2},{27,1,1},1,0}, /* Greater */
    {20,2013,9,STANDARD,{324,2,2},{27,1,1},1,0}, /* Greater */
    {20,2013,13,STANDARD,{19,2,2},{27,1,1},1,0}, /* Greater */
    {20,2021,12,STANDARD,{324,2,2},{27,1,1},1,0}, /* GreaterOrEqual */
    {20,2021,16,STANDARD,{19,2,2},{27,1,1},1,0}, /* GreaterOrEqual */
    {20,2049,16,STANDARD,{326,2,2},{328,1,1},208,3}, /* GridSample */
    {20,2049,20,STANDARD,{326,2,2},{328,1,1},208,3}, /* GridSample */
    {20,2049,22,STANDARD,{329,2,2},{331,1,1},208,3}, /* GridSample */
    {20,2071,18,DEPRECATED,{332,3,3},{49,1,1},211,2}, /* GroupNormalization */
    {20,2071,21,STANDARD,{332,3,3},{49,1,1},213,3}, /* GroupNormalization */
    {20,2123,29,STANDARD,{335,4,3},{9,1,1},216,1}, /* GroupedMatMul */
    {20,2137,17,STANDARD,{90,1,1},{91,1,1},73,2}, /* HammingWindow */
    {20,2137,29,STANDARD,{90,1,1},{91,1,1},217,4}, /* HammingWindow */
    {20,2151,17,STANDARD,{90,1,1},{91,1,1},73,2}, /* HannWindow */
    {20,2162,1,STANDARD,{0,1,1},{1,1,1},221,3}, /* HardSigmoid */
    {20,2162,6,STANDARD,{0,1,1},{1,1,1},6,2}, /* HardSigmoid */
    {20,2162,22,STANDARD,{48,1,1},{49,1,1},6,2}, /* HardSigmoid */
    {20,2174,14,STANDARD,{0,1,1},{1,1,1},1,0}, /* HardSwish */
    {20,2174,22,STANDARD,{48,1,1},{49,1,1},1,0}, /* HardSwish */
    {20,2184,1,STANDARD,{6,1,1},{7,1,1},97,1}, /* Hardmax */
    {20,2184,11,STANDARD,{6,1,1},{7,1,1},97,1}, /* Hardmax */
    {20,2184,13,STANDARD,{8,1,1},{9,1,1},97,1}, /* Hardmax */
    {20,2192,1,STANDARD,{204,1,1},{150,1,1},1,0}, /* Identity */
    {20,2192,13,STANDARD,{205,1,1},{147,1,1},1,0}, /* Identity */
    {20,2192,14,STANDARD,{339,1,1},{340,1,1},1,0}, /* Identity */
    {20,2192,16,STANDARD,{341,1,1},{342,1,1},1,0}, /* Identity */
    {20,2192,19,STANDARD,{343,1,1},{344,1,1},1,0}, /* Identity */
    {20,2192,21,STANDARD,{345,1,1},{346,1,1},1,0}, /* Identity */
    {20,2192,23,STANDARD,{347,1,1},{348,1,1},1,0}, /* Identity */
    {20,2192,24,STANDARD,{349,1,1},{350,1,1},1,0}, /* Identity */
    {20,2192,25,STANDARD,{351,1,1},{352,1,1},1,0}, /* Identity */
    {20,2238,1,STANDARD,{353,1,1},{354,1,1},224,2}, /* If */
    {20,2238,11,STANDARD,{353,1,1},{354,1,1},224,2}, /* If */
    {20,2238,13,STANDARD,{353,1,1},{355,1,1},224,2}, /* If */
    {20,2238,16,STANDARD,{353,1,1},{356,1,1},224,2}, /* If */
    {20,2238,19,STANDARD,{353,1,1},{357,1,1},224,2}, /* If */
    {20,2238,21,STANDARD,{353,1,1},{358,1,1},224,2}, /* If */
    {20,2238,23,STANDARD,{353,1,1},{359,1,1},224,2}, /* If */
    {20,2238,24,STANDARD,{353,1,1},{360,1,1},224,2}, /* If */
    {20,2238,25,STANDARD,{353,1,1},{361,1,1},224,2}, /* If */
    {20,2275,20,STANDARD,{362,1,1},{363,1,1},226,1}, /* ImageDecoder */
    {20,2288,1,EXTENSION,{6,1,1},{7,1,1},227,2}, /* ImageScaler */
    {20,2300,1,STANDARD,{364,3,3},{7,1,1},229,2}, /* InstanceNormalization */
    {20,2300,6,STANDARD,{364,3,3},{7,1,1},231,1}, /* InstanceNormalization */
    {20,2300,22,STANDARD,{367,3,3},{9,1,1},231,1}, /* InstanceNormalization */
    {20,2354,10,STANDARD,{370,1,1},{371,1,1},232,2}, /* IsInf */
    {20,2354,20,STANDARD,{372,1,1},{371,1,1},232,2}, /* IsInf */
    {20,2360,9,STANDARD,{0,1,1},{371,1,1},1,0}, /* IsNaN */
    {20,2360,13,STANDARD,{48,1,1},{371,1,1},1,0}, /* IsNaN */
    {20,2360,20,STANDARD,{372,1,1},{371,1,1},1,0}, /* IsNaN */
    {20,2366,1,STANDARD,{0,1,1},{1,1,1},234,4}, /* LRN */
    {20,2366,13,STANDARD,{48,1,1},{49,1,1},234,4}, /* LRN */
    {20,2399,1,STANDARD,{373,8,3},{381,3,0},238,8}, /* LSTM */
    {20,2399,7,STANDARD,{373,8,3},{381,3,0},246,7}, /* LSTM */
    {20,2399,14,STANDARD,{373,8,3},{381,3,0},253,8}, /* LSTM */
    {20,2399,22,STANDARD,{384,8,3},{392,3,0},253,8}, /* LSTM */
    {20,2425,1,EXTENSION,{395,3,2},{398,3,1},261,3}, /* LayerNormalization */
    {20,2425,17,STANDARD,{401,3,2},{404,3,1},261,3}, /* LayerNormalization */
    {20,2444,1,STANDARD,{0,1,1},{1,1,1},161,2}, /* LeakyRelu */
    {20,2444,6,STANDARD,{0,1,1},{1,1,1},87,1}, /* LeakyRelu */
    {20,2444,16,STANDARD,{48,1,1},{49,1,1},87,1}, /* LeakyRelu */
    {20,2454,1,STANDARD,{10,2,2},{27,1,1},4,2}, /* Less */
    {20,2454,7,STANDARD,{10,2,2},{27,1,1},1,0}, /* Less */
    {20,2454,9,STANDARD,{324,2,2},{27,1,1},1,0}, /* Less */
    {20,2454,13,STANDARD,{19,2,2},{27,1,1},1,0}, /* Less */
    {20,2459,12,STANDARD,{324,2,2},{27,1,1},1,0}, /* LessOrEqual */
    {20,2459,16,STANDARD,{19,2,2},{27,1,1},1,0}, /* LessOrEqual */
    {20,2510,27,STANDARD,{407,6,3},{413,2,2},264,5}, /* LinearAttention */
    {20,2510,29,STANDARD,{407,6,3},{415,3,2},269,6}, /* LinearAttention */
    {20,2545,1,STANDARD,{6,1,1},{7,1,1},0,1}, /* Log */
    {20,2545,6,STANDARD,{6,1,1},{7,1,1},1,0}, /* Log */
    {20,2545,13,STANDARD,{8,1,1},{9,1,1},1,0}, /* Log */
    {20,2549,29,STANDARD,{8,1,1},{9,1,1},1,0}, /* Log1p */
    {20,2555,29,STANDARD,{48,1,1},{49,1,1},97,1}, /* LogCumSumExp */
    {20,2568,1,STANDARD,{6,1,1},{7,1,1},97,1}, /* LogSoftmax */
    {20,2568,11,STANDARD,{6,1,1},{7,1,1},97,1}, /* LogSoftmax */
    {20,2568,13,STANDARD,{8,1,1},{9,1,1},97,1}, /* LogSoftmax */
    {20,2621,1,STANDARD,{418,3,3},{421,1,1},275,1}, /* Loop */
    {20,2621,11,STANDARD,{418,3,2},{421,1,1},275,1}, /* Loop */
    {20,2621,13,STANDARD,{422,3,2},{425,1,1},275,1}, /* Loop */
    {20,2621,16,STANDARD,{426,3,2},{429,1,1},275,1}, /* Loop */
    {20,2621,19,STANDARD,{430,3,2},{433,1,1},275,1}, /* Loop */
    {20,2621,21,STANDARD,{434,3,2},{437,1,1},275,1}, /* Loop */
    {20,2621,23,STANDARD,{438,3,2},{441,1,1},275,1}, /* Loop */
    {20,2621,24,STANDARD,{442,3,2},{445,1,1},275,1}, /* Loop */
    {20,2621,25,STANDARD,{446,3,2},{449,1,1},275,1}, /* Loop */
    {20,2626,1,STANDARD,{6,1,1},{7,1,1},276,2}, /* LpNormalization */
    {20,2626,22,STANDARD,{8,1,1},{9,1,1},276,2}, /* LpNormalization */
    {20,2642,1,STANDARD,{0,1,1},{1,1,1},278,5}, /* LpPool */
    {20,2642,2,STANDARD,{0,1,1},{1,1,1},283,5}, /* LpPool */
    {20,2642,11,STANDARD,{0,1,1},{1,1,1},283,5}, /* LpPool */
    {20,2642,18,STANDARD,{0,1,1},{1,1,1},288,7}, /* LpPool */
    {20,2642,22,STANDARD,{48,1,1},{49,1,1},288,7}, /* LpPool */
    {20,2649,1,STANDARD,{10,2,2},{1,1,1},1,0}, /* MatMul */
    {20,2649,9,STANDARD,{13,2,2},{316,1,1},1,0}, /* MatMul */
    {20,2649,13,STANDARD,{16,2,2},{323,1,1},1,0}, /* MatMul */
    {20,2682,10,STANDARD,{450,4,2},{454,1,1},1,0}, /* MatMulInteger */
    {20,2703,1,STANDARD,{455,1,1},{456,1,1},0,1}, /* Max */
    {20,2703,6,STANDARD,{455,1,1},{456,1,1},1,0}, /* Max */
    {20,2703,8,STANDARD,{455,1,1},{456,1,1},1,0}, /* Max */
    {20,2703,12,STANDARD,{457,1,1},{458,1,1},1,0}, /* Max */
    {20,2703,13,STANDARD,{459,1,1},{460,1,1},1,0}, /* Max */
    {20,2707,1,STANDARD,{0,1,1},{1,1,1},30,4}, /* MaxPool */
    {20,2707,8,STANDARD,{0,1,1},{461,2,1},295,5}, /* MaxPool */
    {20,2707,10,STANDARD,{0,1,1},{461,2,1},300,7}, /* MaxPool */
    {20,2707,11,STANDARD,{0,1,1},{461,2,1},300,7}, /* MaxPool */
    {20,2707,12,STANDARD,{463,1,1},{464,2,1},300,7}, /* MaxPool */
    {20,2707,22,STANDARD,{466,1,1},{467,2,1},300,7}, /* MaxPool */
    {20,2769,1,STANDARD,{469,2,2},{1,1,1},307,2}, /* MaxRoiPool */
    {20,2769,22,STANDARD,{471,2,2},{49,1,1},307,2}, /* MaxRoiPool */
    {20,2782,9,STANDARD,{473,3,2},{7,1,1},309,3}, /* MaxUnpool */
    {20,2782,11,STANDARD,{473,3,2},{7,1,1},309,3}, /* MaxUnpool */
    {20,2782,22,STANDARD,{476,3,2},{9,1,1},309,3}, /* MaxUnpool */
    {20,2410,1,STANDARD,{455,1,1},{479,1,1},0,1}, /* Mean */
    {20,2410,6,STANDARD,{455,1,1},{479,1,1},1,0}, /* Mean */
    {20,2410,8,STANDARD,{455,1,1},{479,1,1},1,0}, /* Mean */
    {20,2410,13,STANDARD,{480,1,1},{481,1,1},1,0}, /* Mean */
    {20,2827,1,EXTENSION,{6,1,1},{7,1,1},312,2}, /* MeanVarianceNormalization */
    {20,2827,9,STANDARD,{0,1,1},{1,1,1},88,1}, /* MeanVarianceNormalization */
    {20,2827,13,STANDARD,{48,1,1},{49,1,1},88,1}, /* MeanVarianceNormalization */
    {20,2827,29,STANDARD,{48,1,1},{49,1,1},314,2}, /* MeanVarianceNormalization */
    {20,2912,17,STANDARD,{482,5,5},{487,1,1},316,1}, /* MelWeightMatrix */
    {20,2928,1,STANDARD,{455,1,1},{488,1,1},0,1}, /* Min */
    {20,2928,6,STANDARD,{455,1,1},{488,1,1},1,0}, /* Min */
    {20,2928,8,STANDARD,{455,1,1},{488,1,1},1,0}, /* Min */
    {20,2928,12,STANDARD,{457,1,1},{489,1,1},1,0}, /* Min */
    {20,2928,13,STANDARD,{459,1,1},{490,1,1},1,0}, /* Min */
    {20,2932,18,STANDARD,{0,1,1},{1,1,1},1,0}, /* Mish */
    {20,2932,22,STANDARD,{48,1,1},{49,1,1},1,0}, /* Mish */
    {20,2942,10,STANDARD,{324,2,2},{491,1,1},317,1}, /* Mod */
    {20,2942,13,STANDARD,{19,2,2},{21,1,1},317,1}, /* Mod */
    {20,2942,28,STANDARD,{19,2,2},{21,1,1},317,1}, /* Mod */
    {20,2946,1,STANDARD,{10,2,2},{12,1,1},1,3}, /* Mul */
    {20,2946,6,STANDARD,{13,2,2},{15,1,1},4,2}, /* Mul */
    {20,2946,7,STANDARD,{13,2,2},{15,1,1},1,0}, /* Mul */
    {20,2946,13,STANDARD,{16,2,2},{18,1,1},1,0}, /* Mul */
    {20,2946,14,STANDARD,{19,2,2},{21,1,1},1,0}, /* Mul */
    {20,2962,7,STANDARD,{6,1,1},{492,1,1},318,3}, /* Multinomial */
    {20,2962,22,STANDARD,{8,1,1},{492,1,1},318,3}, /* Multinomial */
    {20,2974,1,STANDARD,{0,1,1},{1,1,1},0,1}, /* Neg */
    {20,2974,6,STANDARD,{493,1,1},{494,1,1},1,0}, /* Neg */
    {20,2974,13,STANDARD,{495,1,1},{496,1,1},1,0}, /* Neg */
    {20,3013,12,STANDARD,{497,3,2},{500,1,1},321,2}, /* NegativeLogLikelihoodLoss */
    {20,3013,13,STANDARD,{497,3,2},{500,1,1},321,2}, /* NegativeLogLikelihoodLoss */
    {20,3013,22,STANDARD,{501,3,2},{504,1,1},321,2}, /* NegativeLogLikelihoodLoss */
    {20,3143,10,STANDARD,{505,5,2},{510,1,1},323,1}, /* NonMaxSuppression */
    {20,3143,11,STANDARD,{505,5,2},{510,1,1},323,1}, /* NonMaxSuppression */
    {20,3161,9,STANDARD,{511,1,1},{512,1,1},1,0}, /* NonZero */
    {20,3161,13,STANDARD,{513,1,1},{512,1,1},1,0}, /* NonZero */
    {20,3169,1,STANDARD,{514,1,1},{515,1,1},1,0}, /* Not */
    {20,3186,9,STANDARD,{516,3,3},{519,1,1},97,1}, /* OneHot */
    {20,3186,11,STANDARD,{516,3,3},{519,1,1},97,1}, /* OneHot */
    {20,3186,28,STANDARD,{520,3,3},{523,1,1},97,1}, /* OneHot */
    {20,3198,15,STANDARD,{524,1,0},{525,1,1},324,1}, /* Optional */
    {20,3198,28,STANDARD,{526,1,0},{527,1,1},324,1}, /* Optional */
    {20,3207,15,STANDARD,{528,1,1},{529,1,1},1,0}, /* OptionalGetElement */
    {20,3207,18,STANDARD,{530,1,1},{529,1,1},1,0}, /* OptionalGetElement */
    {20,3207,28,STANDARD,{531,1,1},{532,1,1},1,0}, /* OptionalGetElement */
    {20,3226,15,STANDARD,{528,1,1},{533,1,1},1,0}, /* OptionalHasElement */
    {20,3226,18,STANDARD,{534,1,0},{533,1,1},1,0}, /* OptionalHasElement */
    {20,3226,28,STANDARD,{535,1,0},{533,1,1},1,0}, /* OptionalHasElement */
    {20,3245,1,STANDARD,{25,2,2},{27,1,1},4,2}, /* Or */
    {20,3245,7,STANDARD,{25,2,2},{27,1,1},1,0}, /* Or */
    {20,3254,1,STANDARD,{536,2,2},{1,1,1},0,1}, /* PRelu */
    {20,3254,6,STANDARD,{536,2,2},{1,1,1},1,0}, /* PRelu */
    {20,3254,7,STANDARD,{536,2,2},{1,1,1},1,0}, /* PRelu */
    {20,3254,9,STANDARD,{538,2,2},{316,1,1},1,0}, /* PRelu */
    {20,3254,16,STANDARD,{540,2,2},{323,1,1},1,0}, /* PRelu */
    {20,3294,29,STANDARD,{542,1,1},{543,1,1},325,5}, /* Pack */
    {20,3308,1,STANDARD,{232,1,1},{7,1,1},330,3}, /* Pad */
    {20,3308,2,STANDARD,{232,1,1},{7,1,1},333,3}, /* Pad */
    {20,3308,11,STANDARD,{544,3,2},{139,1,1},336,1}, /* Pad */
    {20,3308,13,STANDARD,{547,3,2},{147,1,1},336,1}, /* Pad */
    {20,3308,18,STANDARD,{550,4,2},{147,1,1},336,1}, /* Pad */
    {20,3308,19,STANDARD,{550,4,2},{147,1,1},336,1}, /* Pad */
    {20,3308,21,STANDARD,{554,4,2},{162,1,1},336,1}, /* Pad */
    {20,3308,23,STANDARD,{558,4,2},{163,1,1},336,1}, /* Pad */
    {20,3308,24,STANDARD,{562,4,2},{164,1,1},336,1}, /* Pad */
    {20,3308,25,STANDARD,{566,4,2},{165,1,1},336,1}, /* Pad */
    {20,3327,1,EXTENSION,{0,1,1},{1,1,1},6,2}, /* ParametricSoftplus */
    {20,3346,1,STANDARD,{570,2,2},{572,1,1},4,2}, /* Pow */
    {20,3346,7,STANDARD,{570,2,2},{572,1,1},1,0}, /* Pow */
    {20,3346,12,STANDARD,{573,2,2},{575,1,1},1,0}, /* Pow */
    {20,3346,13,STANDARD,{576,2,2},{578,1,1},1,0}, /* Pow */
    {20,3346,15,STANDARD,{579,2,2},{578,1,1},1,0}, /* Pow */
    {20,3358,10,STANDARD,{581,9,8},{590,1,1},113,6}, /* QLinearConv */
    {20,3390,10,STANDARD,{591,8,8},{590,1,1},1,0}, /* QLinearMatMul */
    {20,3390,21,STANDARD,{599,8,8},{607,1,1},1,0}, /* QLinearMatMul */
    {20,3404,10,STANDARD,{608,3,2},{611,1,1},1,0}, /* QuantizeLinear */
    {20,3404,13,STANDARD,{608,3,2},{611,1,1},97,1}, /* QuantizeLinear */
    {20,3404,19,STANDARD,{612,3,2},{615,1,1},337,2}, /* QuantizeLinear */
    {20,3404,21,STANDARD,{616,3,2},{619,1,1},339,4}, /* QuantizeLinear */
    {20,3404,23,STANDARD,{620,3,2},{623,1,1},343,5}, /* QuantizeLinear */
    {20,3404,24,STANDARD,{624,3,2},{623,1,1},343,5}, /* QuantizeLinear */
    {20,3404,25,STANDARD,{627,3,2},{630,1,1},343,5}, /* QuantizeLinear */
    {20,3404,28,STANDARD,{631,3,2},{634,1,1},343,5}, /* QuantizeLinear */
    {20,3429,23,STANDARD,{635,2,2},{637,1,1},261,3}, /* RMSNormalization */
    {20,3446,1,STANDARD,{282,6,3},{290,2,0},165,7}, /* RNN */
    {20,3446,7,STANDARD,{282,6,3},{290,2,0},348,6}, /* RNN */
    {20,3446,14,STANDARD,{282,6,3},{290,2,0},354,7}, /* RNN */
    {20,3446,22,STANDARD,{292,6,3},{298,2,0},354,7}, /* RNN */
    {20,3450,1,STANDARD,{161,0,0},{7,1,1},361,5}, /* RandomNormal */
    {20,3450,22,STANDARD,{161,0,0},{9,1,1},361,5}, /* RandomNormal */
    {20,3463,1,STANDARD,{204,1,1},{638,1,1},366,4}, /* RandomNormalLike */
    {20,3463,22,STANDARD,{205,1,1},{639,1,1},366,4}, /* RandomNormalLike */
    {20,3489,1,STANDARD,{161,0,0},{7,1,1},370,5}, /* RandomUniform */
    {20,3489,22,STANDARD,{161,0,0},{9,1,1},370,5}, /* RandomUniform */
    {20,3503,1,STANDARD,{204,1,1},{638,1,1},375,4}, /* RandomUniformLike */
    {20,3503,22,STANDARD,{205,1,1},{639,1,1},375,4}, /* RandomUniformLike */
    {20,3539,11,STANDARD,{640,3,3},{643,1,1},1,0}, /* Range */
    {20,3539,27,STANDARD,{644,3,3},{647,1,1},379,1}, /* Range */
    {20,3545,1,STANDARD,{0,1,1},{1,1,1},0,1}, /* Reciprocal */
    {20,3545,6,STANDARD,{0,1,1},{1,1,1},1,0}, /* Reciprocal */
    {20,3545,13,STANDARD,{48,1,1},{49,1,1},1,0}, /* Reciprocal */
    {20,3556,1,STANDARD,{648,1,1},{649,1,1},380,2}, /* ReduceL1 */
    {20,3556,11,STANDARD,{648,1,1},{649,1,1},380,2}, /* ReduceL1 */
    {20,3556,13,STANDARD,{650,1,1},{651,1,1},380,2}, /* ReduceL1 */
    {20,3556,18,STANDARD,{652,2,1},{651,1,1},382,2}, /* ReduceL1 */
    {20,3586,1,STANDARD,{648,1,1},{649,1,1},380,2}, /* ReduceL2 */
    {20,3586,11,STANDARD,{648,1,1},{649,1,1},380,2}, /* ReduceL2 */
    {20,3586,13,STANDARD,{650,1,1},{651,1,1},380,2}, /* ReduceL2 */
    {20,3586,18,STANDARD,{652,2,1},{651,1,1},382,2}, /* ReduceL2 */
    {20,3595,1,STANDARD,{648,1,1},{649,1,1},380,2}, /* ReduceLogSum */
    {20,3595,11,STANDARD,{648,1,1},{649,1,1},380,2}, /* ReduceLogSum */
    {20,3595,13,STANDARD,{650,1,1},{651,1,1},380,2}, /* ReduceLogSum */
    {20,3595,18,STANDARD,{652,2,1},{651,1,1},382,2}, /* ReduceLogSum */
    {20,3595,28,STANDARD,{654,2,1},{656,1,1},382,2}, /* ReduceLogSum */
    {20,3608,1,STANDARD,{648,1,1},{649,1,1},380,2}, /* ReduceLogSumExp */
    {20,3608,11,STANDARD,{648,1,1},{649,1,1},380,2}, /* ReduceLogSumExp */
    {20,3608,13,STANDARD,{650,1,1},{651,1,1},380,2}, /* ReduceLogSumExp */
    {20,3608,18,STANDARD,{652,2,1},{651,1,1},382,2}, /* ReduceLogSumExp */
    {20,3608,28,STANDARD,{654,2,1},{656,1,1},382,2}, /* ReduceLogSumExp */
    {20,3624,1,STANDARD,{648,1,1},{649,1,1},380,2}, /* ReduceMax */
    {20,3624,11,STANDARD,{648,1,1},{649,1,1},380,2}, /* ReduceMax */
    {20,3624,12,STANDARD,{657,1,1},{658,1,1},380,2}, /* ReduceMax */
    {20,3624,13,STANDARD,{659,1,1},{660,1,1},380,2}, /* ReduceMax */
    {20,3624,18,STANDARD,{661,2,1},{660,1,1},382,2}, /* ReduceMax */
    {20,3624,20,STANDARD,{663,2,1},{665,1,1},382,2}, /* ReduceMax */
    {20,3634,1,STANDARD,{648,1,1},{649,1,1},380,2}, /* ReduceMean */
    {20,3634,11,STANDARD,{648,1,1},{649,1,1},380,2}, /* ReduceMean */
    {20,3634,13,STANDARD,{650,1,1},{651,1,1},380,2}, /* ReduceMean */
    {20,3634,18,STANDARD,{652,2,1},{651,1,1},382,2}, /* ReduceMean */
    {20,3645,1,STANDARD,{648,1,1},{649,1,1},380,2}, /* ReduceMin */
    {20,3645,11,STANDARD,{648,1,1},{649,1,1},380,2}, /* ReduceMin */
    {20,3645,12,STANDARD,{657,1,1},{658,1,1},380,2}, /* ReduceMin */
    {20,3645,13,STANDARD,{659,1,1},{660,1,1},380,2}, /* ReduceMin */
    {20,3645,18,STANDARD,{661,2,1},{660,1,1},382,2}, /* ReduceMin */
    {20,3645,20,STANDARD,{663,2,1},{665,1,1},382,2}, /* ReduceMin */
    {20,3655,1,STANDARD,{648,1,1},{649,1,1},380,2}, /* ReduceProd */
    {20,3655,11,STANDARD,{648,1,1},{649,1,1},380,2}, /* ReduceProd */
    {20,3655,13,STANDARD,{650,1,1},{651,1,1},380,2}, /* ReduceProd */
    {20,3655,18,STANDARD,{652,2,1},{651,1,1},382,2}, /* ReduceProd */
    {20,3666,1,STANDARD,{648,1,1},{649,1,1},380,2}, /* ReduceSum */
    {20,3666,11,STANDARD,{648,1,1},{649,1,1},380,2}, /* ReduceSum */
    {20,3666,13,STANDARD,{652,2,1},{651,1,1},382,2}, /* ReduceSum */
    {20,3676,1,STANDARD,{648,1,1},{649,1,1},380,2}, /* ReduceSumSquare */
    {20,3676,11,STANDARD,{648,1,1},{649,1,1},380,2}, /* ReduceSumSquare */
    {20,3676,13,STANDARD,{650,1,1},{651,1,1},380,2}, /* ReduceSumSquare */
    {20,3676,18,STANDARD,{652,2,1},{651,1,1},382,2}, /* ReduceSumSquare */
    {20,3700,20,STANDARD,{666,1,1},{371,1,1},384,1}, /* RegexFullMatch */
    {20,3715,1,STANDARD,{0,1,1},{1,1,1},0,1}, /* Relu */
    {20,3715,6,STANDARD,{0,1,1},{1,1,1},1,0}, /* Relu */
    {20,3715,13,STANDARD,{48,1,1},{49,1,1},1,0}, /* Relu */
    {20,3715,14,STANDARD,{495,1,1},{496,1,1},1,0}, /* Relu */
    {20,3729,1,STANDARD,{232,1,1},{667,1,1},385,2}, /* Reshape */
    {20,3729,5,STANDARD,{668,2,2},{670,1,1},1,0}, /* Reshape */
    {20,3729,13,STANDARD,{671,2,2},{673,1,1},1,0}, /* Reshape */
    {20,3729,14,STANDARD,{671,2,2},{673,1,1},387,1}, /* Reshape */
    {20,3729,19,STANDARD,{674,2,2},{676,1,1},387,1}, /* Reshape */
    {20,3729,21,STANDARD,{677,2,2},{679,1,1},387,1}, /* Reshape */
    {20,3729,23,STANDARD,{680,2,2},{682,1,1},387,1}, /* Reshape */
    {20,3729,24,STANDARD,{683,2,2},{685,1,1},387,1}, /* Reshape */
    {20,3729,25,STANDARD,{686,2,2},{688,1,1},387,1}, /* Reshape */
    {20,3754,10,STANDARD,{689,2,2},{328,1,1},336,1}, /* Resize */
    {20,3754,11,STANDARD,{691,4,3},{328,1,1},388,6}, /* Resize */
    {20,3754,13,STANDARD,{695,4,1},{331,1,1},388,6}, /* Resize */
    {20,3754,18,STANDARD,{695,4,1},{331,1,1},394,9}, /* Resize */
    {20,3754,19,STANDARD,{695,4,1},{331,1,1},394,9}, /* Resize */
    {20,3921,10,STANDARD,{699,2,2},{328,1,1},403,2}, /* ReverseSequence */
    {20,3921,28,STANDARD,{701,2,2},{331,1,1},403,2}, /* ReverseSequence */
    {20,3993,10,STANDARD,{703,3,3},{1,1,1},405,5}, /* RoiAlign */
    {20,3993,16,STANDARD,{703,3,3},{1,1,1},410,6}, /* RoiAlign */
    {20,3993,22,STANDARD,{706,3,3},{49,1,1},410,6}, /* RoiAlign */
    {20,4078,23,STANDARD,{709,4,3},{713,1,1},416,3}, /* RotaryEmbedding */
    {20,4094,11,STANDARD,{0,1,1},{1,1,1},1,0}, /* Round */
    {20,4094,22,STANDARD,{48,1,1},{49,1,1},1,0}, /* Round */
    {20,4138,17,STANDARD,{714,4,2},{9,1,1},419,1}, /* STFT */
    {20,2404,1,EXTENSION,{6,1,1},{7,1,1},420,1}, /* Scale */
    {20,4143,1,EXTENSION,{6,1,1},{7,1,1},6,2}, /* ScaledTanh */
    {20,4240,8,STANDARD,{718,2,2},{720,1,1},421,3}, /* Scan */
    {20,4240,9,STANDARD,{721,1,1},{720,1,1},424,6}, /* Scan */
    {20,4240,11,STANDARD,{721,1,1},{720,1,1},424,6}, /* Scan */
    {20,4240,16,STANDARD,{722,1,1},{723,1,1},424,6}, /* Scan */
    {20,4240,19,STANDARD,{724,1,1},{725,1,1},424,6}, /* Scan */
    {20,4240,21,STANDARD,{726,1,1},{727,1,1},424,6}, /* Scan */
    {20,4240,23,STANDARD,{728,1,1},{729,1,1},424,6}, /* Scan */
    {20,4240,24,STANDARD,{730,1,1},{731,1,1},424,6}, /* Scan */
    {20,4240,25,STANDARD,{732,1,1},{733,1,1},424,6}, /* Scan */
    {20,4331,9,STANDARD,{734,3,3},{150,1,1},97,1}, /* Scatter */
    {20,4331,11,DEPRECATED,{734,3,3},{150,1,1},97,1}, /* Scatter */
    {20,4339,11,STANDARD,{734,3,3},{150,1,1},97,1}, /* ScatterElements */
    {20,4339,13,STANDARD,{737,3,3},{147,1,1},97,1}, /* ScatterElements */
    {20,4339,16,STANDARD,{737,3,3},{147,1,1},430,2}, /* ScatterElements */
    {20,4339,18,STANDARD,{737,3,3},{147,1,1},430,2}, /* ScatterElements */
    {20,4339,29,STANDARD,{737,3,3},{147,1,1},430,2}, /* ScatterElements */
    {20,4355,11,STANDARD,{740,3,3},{150,1,1},1,0}, /* ScatterND */
    {20,4355,13,STANDARD,{743,3,3},{147,1,1},1,0}, /* ScatterND */
    {20,4355,16,STANDARD,{743,3,3},{147,1,1},432,1}, /* ScatterND */
    {20,4355,18,STANDARD,{743,3,3},{147,1,1},432,1}, /* ScatterND */
    {20,4355,29,STANDARD,{737,3,3},{147,1,1},432,1}, /* ScatterND */
    {20,4371,1,STANDARD,{0,1,1},{1,1,1},433,3}, /* Selu */
    {20,4371,6,STANDARD,{0,1,1},{1,1,1},436,2}, /* Selu */
    {20,4371,22,STANDARD,{48,1,1},{49,1,1},436,2}, /* Selu */
    {20,4392,11,STANDARD,{746,2,2},{748,1,1},1,0}, /* SequenceAt */
    {20,4403,11,STANDARD,{155,1,1},{749,1,1},1,0}, /* SequenceConstruct */
    {20,4421,11,STANDARD,{161,0,0},{750,1,1},438,1}, /* SequenceEmpty */
    {20,4435,11,STANDARD,{751,2,1},{753,1,1},1,0}, /* SequenceErase */
    {20,4449,11,STANDARD,{754,3,2},{753,1,1},1,0}, /* SequenceInsert */
    {20,4471,11,STANDARD,{159,1,1},{757,1,1},1,0}, /* SequenceLength */
    {20,4517,17,STANDARD,{758,2,1},{760,1,1},275,1}, /* SequenceMap */
    {20,4529,1,STANDARD,{761,1,1},{762,1,1},1,0}, /* Shape */
    {20,4529,13,STANDARD,{763,1,1},{762,1,1},1,0}, /* Shape */
    {20,4529,15,STANDARD,{763,1,1},{762,1,1},439,2}, /* Shape */
    {20,4529,19,STANDARD,{764,1,1},{762,1,1},439,2}, /* Shape */
    {20,4529,21,STANDARD,{765,1,1},{762,1,1},439,2}, /* Shape */
    {20,4529,23,STANDARD,{766,1,1},{762,1,1},439,2}, /* Shape */
    {20,4529,24,STANDARD,{767,1,1},{762,1,1},439,2}, /* Shape */
    {20,4529,25,STANDARD,{768,1,1},{762,1,1},439,2}, /* Shape */
    {20,4545,9,STANDARD,{272,1,1},{139,1,1},441,2}, /* Shrink */
    {20,4552,1,STANDARD,{0,1,1},{1,1,1},0,1}, /* Sigmoid */
    {20,4552,6,STANDARD,{0,1,1},{1,1,1},1,0}, /* Sigmoid */
    {20,4552,13,STANDARD,{48,1,1},{49,1,1},1,0}, /* Sigmoid */
    {20,4560,9,STANDARD,{272,1,1},{139,1,1},1,0}, /* Sign */
    {20,4560,13,STANDARD,{769,1,1},{143,1,1},1,0}, /* Sign */
    {20,4577,1,EXTENSION,{635,2,2},{770,2,1},261,3}, /* SimplifiedLayerNormalization */
    {20,4606,7,STANDARD,{6,1,1},{7,1,1},1,0}, /* Sin */
    {20,4606,22,STANDARD,{8,1,1},{9,1,1},1,0}, /* Sin */
    {20,4610,9,STANDARD,{6,1,1},{7,1,1},1,0}, /* Sinh */
    {20,4610,22,STANDARD,{8,1,1},{9,1,1},1,0}, /* Sinh */
    {20,4615,1,STANDARD,{761,1,1},{772,1,1},1,0}, /* Size */
    {20,4615,13,STANDARD,{763,1,1},{772,1,1},1,0}, /* Size */
    {20,4615,19,STANDARD,{764,1,1},{772,1,1},1,0}, /* Size */
    {20,4615,21,STANDARD,{765,1,1},{772,1,1},1,0}, /* Size */
    {20,4615,23,STANDARD,{766,1,1},{772,1,1},1,0}, /* Size */
    {20,4615,24,STANDARD,{767,1,1},{772,1,1},1,0}, /* Size */
    {20,4615,25,STANDARD,{768,1,1},{772,1,1},1,0}, /* Size */
    {20,4620,1,STANDARD,{761,1,1},{150,1,1},443,3}, /* Slice */
    {20,4620,10,STANDARD,{773,5,3},{150,1,1},1,0}, /* Slice */
    {20,4620,11,STANDARD,{773,5,3},{150,1,1},1,0}, /* Slice */
    {20,4620,13,STANDARD,{778,5,3},{147,1,1},1,0}, /* Slice */
    {20,4632,1,STANDARD,{6,1,1},{7,1,1},97,1}, /* Softmax */
    {20,4632,11,STANDARD,{6,1,1},{7,1,1},97,1}, /* Softmax */
    {20,4632,13,STANDARD,{8,1,1},{9,1,1},97,1}, /* Softmax */
    {20,4656,12,STANDARD,{783,3,2},{786,2,1},321,2}, /* SoftmaxCrossEntropyLoss */
    {20,4656,13,STANDARD,{788,3,2},{791,2,1},321,2}, /* SoftmaxCrossEntropyLoss */
    {20,4680,1,STANDARD,{0,1,1},{1,1,1},1,0}, /* Softplus */
    {20,4680,22,STANDARD,{48,1,1},{49,1,1},1,0}, /* Softplus */
    {20,4689,1,STANDARD,{6,1,1},{7,1,1},1,0}, /* Softsign */
    {20,4689,22,STANDARD,{8,1,1},{9,1,1},1,0}, /* Softsign */
    {20,4698,1,STANDARD,{204,1,1},{150,1,1},142,1}, /* SpaceToDepth */
    {20,4698,13,STANDARD,{205,1,1},{147,1,1},142,1}, /* SpaceToDepth */
    {20,4698,28,STANDARD,{205,1,1},{147,1,1},143,2}, /* SpaceToDepth */
    {20,4728,1,STANDARD,{793,2,1},{795,1,1},446,2}, /* Split */
    {20,4728,2,STANDARD,{204,1,1},{796,1,1},446,2}, /* Split */
    {20,4728,11,STANDARD,{204,1,1},{796,1,1},446,2}, /* Split */
    {20,4728,13,STANDARD,{797,2,1},{799,1,1},97,1}, /* Split */
    {20,4728,18,STANDARD,{797,2,1},{799,1,1},448,2}, /* Split */
    {20,4746,11,STANDARD,{800,2,1},{802,1,1},9,2}, /* SplitToSequence */
    {20,4746,24,STANDARD,{803,2,1},{805,1,1},9,2}, /* SplitToSequence */
    {20,4762,1,STANDARD,{0,1,1},{1,1,1},0,1}, /* Sqrt */
    {20,4762,6,STANDARD,{0,1,1},{1,1,1},1,0}, /* Sqrt */
    {20,4762,13,STANDARD,{48,1,1},{49,1,1},1,0}, /* Sqrt */
    {20,4776,1,STANDARD,{761,1,1},{806,1,1},88,1}, /* Squeeze */
    {20,4776,11,STANDARD,{761,1,1},{806,1,1},88,1}, /* Squeeze */
    {20,4776,13,STANDARD,{807,2,1},{809,1,1},1,0}, /* Squeeze */
    {20,4776,21,STANDARD,{810,2,1},{812,1,1},1,0}, /* Squeeze */
    {20,4776,23,STANDARD,{813,2,1},{815,1,1},1,0}, /* Squeeze */
    {20,4776,24,STANDARD,{816,2,1},{818,1,1},1,0}, /* Squeeze */
    {20,4776,25,STANDARD,{819,2,1},{821,1,1},1,0}, /* Squeeze */
    {20,4784,20,STANDARD,{822,2,2},{824,1,1},1,0}, /* StringConcat */
    {20,4851,10,STANDARD,{825,1,1},{826,1,1},450,4}, /* StringNormalizer */
    {20,4887,20,STANDARD,{666,1,1},{827,2,2},454,2}, /* StringSplit */
    {20,4899,1,STANDARD,{10,2,2},{12,1,1},1,3}, /* Sub */
    {20,4899,6,STANDARD,{13,2,2},{15,1,1},4,2}, /* Sub */
    {20,4899,7,STANDARD,{13,2,2},{15,1,1},1,0}, /* Sub */
    {20,4899,13,STANDARD,{16,2,2},{18,1,1},1,0}, /* Sub */
    {20,4899,14,STANDARD,{19,2,2},{21,1,1},1,0}, /* Sub */
    {20,4907,1,STANDARD,{455,1,1},{829,1,1},0,1}, /* Sum */
    {20,4907,6,STANDARD,{455,1,1},{829,1,1},1,0}, /* Sum */
    {20,4907,8,STANDARD,{455,1,1},{829,1,1},1,0}, /* Sum */
    {20,4907,13,STANDARD,{480,1,1},{830,1,1},1,0}, /* Sum */
    {20,4911,28,STANDARD,{308,2,2},{49,1,1},87,1}, /* SwiGLU */
    {20,4918,24,STANDARD,{48,1,1},{49,1,1},87,1}, /* Swish */
    {20,4924,7,STANDARD,{6,1,1},{7,1,1},1,0}, /* Tan */
    {20,4924,22,STANDARD,{8,1,1},{9,1,1},1,0}, /* Tan */
    {20,4928,1,STANDARD,{6,1,1},{7,1,1},0,1}, /* Tanh */
    {20,4928,6,STANDARD,{6,1,1},{7,1,1},1,0}, /* Tanh */
    {20,4928,13,STANDARD,{8,1,1},{9,1,1},1,0}, /* Tanh */
    {20,4979,24,STANDARD,{831,3,2},{834,1,1},456,2}, /* TensorScatter */
    {20,5092,9,STANDARD,{835,1,1},{836,1,1},458,9}, /* TfIdfVectorizer */
    {20,5108,1,EXTENSION,{0,1,1},{1,1,1},87,1}, /* ThresholdedRelu */
    {20,5108,10,STANDARD,{0,1,1},{1,1,1},87,1}, /* ThresholdedRelu */
    {20,5108,22,STANDARD,{48,1,1},{49,1,1},87,1}, /* ThresholdedRelu */
    {20,5130,1,STANDARD,{837,3,3},{7,1,1},1,0}, /* Tile */
    {20,5130,6,STANDARD,{840,2,2},{150,1,1},1,0}, /* Tile */
    {20,5130,13,STANDARD,{842,2,2},{147,1,1},1,0}, /* Tile */
    {20,5150,1,STANDARD,{0,1,1},{844,2,2},467,2}, /* TopK */
    {20,5150,10,STANDARD,{846,2,2},{844,2,2},97,1}, /* TopK */
    {20,5150,11,STANDARD,{848,2,2},{850,2,2},469,3}, /* TopK */
    {20,5150,24,STANDARD,{852,2,2},{854,2,2},469,3}, /* TopK */
    {20,5186,1,STANDARD,{761,1,1},{856,1,1},472,1}, /* Transpose */
    {20,5186,13,STANDARD,{763,1,1},{857,1,1},472,1}, /* Transpose */
    {20,5186,21,STANDARD,{765,1,1},{858,1,1},472,1}, /* Transpose */
    {20,5186,23,STANDARD,{766,1,1},{859,1,1},472,1}, /* Transpose */
    {20,5186,24,STANDARD,{767,1,1},{860,1,1},472,1}, /* Transpose */
    {20,5186,25,STANDARD,{768,1,1},{861,1,1},472,1}, /* Transpose */
    {20,5202,14,STANDARD,{862,2,1},{147,1,1},473,1}, /* Trilu */
    {20,5231,11,STANDARD,{511,1,1},{864,4,1},474,2}, /* Unique */
    {20,5231,28,STANDARD,{513,1,1},{868,4,1},474,2}, /* Unique */
    {20,5244,29,STANDARD,{872,2,2},{874,1,1},476,4}, /* Unpack */
    {20,5260,1,STANDARD,{761,1,1},{875,1,1},480,1}, /* Unsqueeze */
    {20,5260,11,STANDARD,{761,1,1},{875,1,1},480,1}, /* Unsqueeze */
    {20,5260,13,STANDARD,{876,2,2},{878,1,1},1,0}, /* Unsqueeze */
    {20,5260,21,STANDARD,{879,2,2},{881,1,1},1,0}, /* Unsqueeze */
    {20,5260,23,STANDARD,{882,2,2},{884,1,1},1,0}, /* Unsqueeze */
    {20,5260,24,STANDARD,{885,2,2},{887,1,1},1,0}, /* Unsqueeze */
    {20,5260,25,STANDARD,{888,2,2},{890,1,1},1,0}, /* Unsqueeze */
    {20,5295,1,STANDARD,{891,1,1},{892,1,1},481,3}, /* Upsample */
    {20,5295,7,STANDARD,{511,1,1},{328,1,1},484,2}, /* Upsample */
    {20,5295,9,STANDARD,{689,2,2},{328,1,1},336,1}, /* Upsample */
    {20,5295,10,DEPRECATED,{689,2,2},{328,1,1},336,1}, /* Upsample */
    {20,5304,9,STANDARD,{893,3,3},{896,1,1},1,0}, /* Where */
    {20,5304,16,STANDARD,{897,3,3},{900,1,1},1,0}, /* Where */
    {20,5310,1,STANDARD,{25,2,2},{27,1,1},4,2}, /* Xor */
    {20,5310,7,STANDARD,{25,2,2},{27,1,1},1,0}, /* Xor */
    {5314,5325,1,STANDARD,{901,2,2},{903,1,1},1,0}, /* ArrayFeatureExtractor */
    {5314,5357,1,STANDARD,{904,1,1},{905,1,1},486,1}, /* Binarizer */
    {5314,5392,1,STANDARD,{906,1,1},{907,1,1},487,3}, /* CastMap */
    {5314,5454,1,STANDARD,{908,1,1},{909,1,1},490,4}, /* CategoryMapper */
    {5314,5504,1,STANDARD,{910,1,1},{911,1,1},494,2}, /* DictVectorizer */
    {5314,5535,1,STANDARD,{912,1,1},{913,1,1},496,1}, /* FeatureVectorizer */
    {5314,5637,1,STANDARD,{904,1,1},{905,1,1},497,4}, /* Imputer */
    {5314,5661,1,STANDARD,{908,1,1},{909,1,1},501,3}, /* LabelEncoder */
    {5314,5661,2,STANDARD,{914,1,1},{907,1,1},504,9}, /* LabelEncoder */
    {5314,5661,4,STANDARD,{915,1,1},{916,1,1},513,12}, /* LabelEncoder */
    {5314,5897,1,STANDARD,{904,1,1},{917,2,2},525,6}, /* LinearClassifier */
    {5314,5922,1,STANDARD,{904,1,1},{913,1,1},531,4}, /* LinearRegressor */
    {5314,5943,1,STANDARD,{904,1,1},{913,1,1},535,1}, /* Normalizer */
    {5314,5960,1,STANDARD,{919,1,1},{913,1,1},536,3}, /* OneHotEncoder */
    {5314,6052,1,STANDARD,{904,1,1},{917,2,2},539,11}, /* SVMClassifier */
    {5314,6087,1,STANDARD,{904,1,1},{913,1,1},550,8}, /* SVMRegressor */
    {5314,6100,1,STANDARD,{904,1,1},{913,1,1},558,2}, /* Scaler */
    {5314,6352,5,STANDARD,{0,1,1},{1,1,1},560,16}, /* TreeEnsemble */
    {5314,6489,1,STANDARD,{904,1,1},{917,2,2},576,17}, /* TreeEnsembleClassifier */
    {5314,6489,3,STANDARD,{904,1,1},{917,2,2},593,21}, /* TreeEnsembleClassifier */
    {5314,6489,5,DEPRECATED,{904,1,1},{917,2,2},593,21}, /* TreeEnsembleClassifier */
    {5314,6662,1,STANDARD,{904,1,1},{913,1,1},614,17}, /* TreeEnsembleRegressor */
    {5314,6662,3,STANDARD,{904,1,1},{913,1,1},631,21}, /* TreeEnsembleRegressor */
    {5314,6662,5,DEPRECATED,{904,1,1},{913,1,1},631,21}, /* TreeEnsembleRegressor */
    {5314,6709,1,STANDARD,{920,1,1},{921,1,1},652,2}, /* ZipMap */
    {6735,6751,1,STANDARD,{922,3,3},{49,1,1},654,4}, /* FlexAttention */
    {6797,6822,1,STANDARD,{925,3,3},{928,1,1},658,3}, /* Adagrad */
    {6797,6852,1,STANDARD,{925,3,3},{928,1,1},661,5}, /* Adam */
    {6797,6871,1,STANDARD,{929,1,1},{930,1,1},666,3}, /* Gradient */
    {6797,6880,1,STANDARD,{925,3,3},{928,1,1},669,4}, /* Momentum */
    {6896,1721,1,EXTENSION,{931,1,1},{932,1,1},97,1}, /* Flatten */
    {6896,3729,1,EXTENSION,{933,2,2},{932,1,1},673,1}, /* Reshape */
    {7059,381,1,EXTENSION,{935,7,2},{942,2,1},674,8}, /* Attention */
    {7059,7078,1,EXTENSION,{944,3,3},{947,1,1},1,0}, /* BiasAdd */
    {7059,7086,1,EXTENSION,{308,2,2},{948,1,1},1,0}, /* BiasGelu */
    {7059,7114,1,EXTENSION,{949,2,2},{7,1,1},682,2}, /* BiasSoftmax */
    {7059,7126,1,EXTENSION,{951,2,2},{947,1,1},1,0}, /* BiasSplitGelu */
    {7059,7147,1,EXTENSION,{953,2,2},{955,1,1},684,1}, /* CDist */
    {7059,1495,1,EXTENSION,{956,3,2},{959,1,1},97,1}, /* DequantizeLinear */
    {7059,7195,1,EXTENSION,{960,12,12},{972,3,0},246,7}, /* DynamicQuantizeLSTM */
    {7059,7215,1,EXTENSION,{975,5,3},{129,1,1},1,0}, /* DynamicQuantizeMatMul */
    {7059,7341,1,EXTENSION,{980,9,7},{989,3,1},685,2}, /* EmbedLayerNormalization */
    {7059,7365,1,EXTENSION,{992,2,1},{49,1,1},1,0}, /* FastGelu */
    {7059,7392,1,EXTENSION,{994,4,2},{1,1,1},687,8}, /* FusedConv */
    {7059,7419,1,EXTENSION,{317,3,2},{316,1,1},695,8}, /* FusedGemm */
    {7059,7453,1,EXTENSION,{308,2,2},{49,1,1},703,5}, /* FusedMatMul */
    {7059,7503,1,EXTENSION,{998,4,3},{1002,1,1},708,4}, /* GatherBlockQuantized */
    {7059,1942,1,EXTENSION,{48,1,1},{49,1,1},1,0}, /* Gelu */
    {7059,7524,1,EXTENSION,{1003,3,2},{713,1,1},1,0}, /* GemmFastGelu */
    {7059,2049,1,EXTENSION,{1006,2,2},{1008,1,1},208,3}, /* GridSample */
    {7059,7563,1,EXTENSION,{1009,3,3},{947,1,1},712,4}, /* GroupNorm */
    {7059,7864,1,EXTENSION,{1012,17,7},{1029,4,1},716,17}, /* GroupQueryAttention */
    {7059,7904,1,EXTENSION,{1033,3,3},{713,1,1},733,6}, /* MatMulBnb4 */
    {7059,7915,1,EXTENSION,{1036,7,4},{1043,1,1},1,0}, /* MatMulIntegerToFloat */
    {7059,7974,1,EXTENSION,{1044,6,3},{713,1,1},739,6}, /* MatMulNBits */
    {7059,8024,1,EXTENSION,{1050,10,1},{1060,4,1},745,4}, /* MultiHeadAttention */
    {7059,8052,1,EXTENSION,{1064,1,1},{1065,1,1},749,2}, /* MurmurHash3 */
    {7059,8064,1,EXTENSION,{172,3,2},{1,1,1},113,6}, /* NhwcConv */
    {7059,8073,1,EXTENSION,{1066,1,1},{1067,1,1},751,6}, /* NhwcMaxPool */
    {7059,8145,1,EXTENSION,{1068,9,5},{1077,2,1},757,6}, /* QAttention */
    {7059,8465,1,EXTENSION,{1079,18,18},{1097,2,2},231,1}, /* QEmbedLayerNormalization */
    {7059,8490,1,EXTENSION,{1099,9,6},{1108,1,1},763,3}, /* QGemm */
    {7059,8559,1,EXTENSION,{1109,8,7},{1117,1,1},1,0}, /* QLinearAdd */
    {7059,8570,1,EXTENSION,{1118,5,4},{1123,1,1},766,7}, /* QLinearAveragePool */
    {7059,8610,1,EXTENSION,{1124,3,3},{1127,1,1},98,1}, /* QLinearConcat */
    {7059,3358,1,EXTENSION,{581,9,8},{590,1,1},773,7}, /* QLinearConv */
    {7059,8624,1,EXTENSION,{1128,5,5},{1123,1,1},780,1}, /* QLinearGlobalAveragePool */
    {7059,8670,1,EXTENSION,{1133,5,4},{1123,1,1},87,1}, /* QLinearLeakyRelu */
    {7059,8687,1,EXTENSION,{1109,8,7},{1117,1,1},1,0}, /* QLinearMul */
    {7059,8698,1,EXTENSION,{1133,5,4},{1123,1,1},1,0}, /* QLinearSigmoid */
    {7059,8719,1,EXTENSION,{1138,5,5},{1123,1,1},781,2}, /* QLinearSoftmax */
    {7059,8755,1,EXTENSION,{1143,9,9},{1152,1,1},1,0}, /* QLinearWhere */
    {7059,3404,1,EXTENSION,{1153,3,2},{1156,1,1},97,1}, /* QuantizeLinear */
    {7059,8768,1,EXTENSION,{48,1,1},{49,1,1},87,1}, /* QuickGelu */
    {7059,4078,1,EXTENSION,{1157,4,4},{1161,1,1},783,5}, /* RotaryEmbedding */
    {7059,8799,1,EXTENSION,{1162,5,4},{1167,2,1},712,4}, /* SkipGroupNorm */
    {7059,8833,1,EXTENSION,{1169,5,3},{1174,4,1},231,1}, /* SkipLayerNormalization */
    {7059,8856,1,EXTENSION,{1178,4,3},{1174,4,1},231,1}, /* SkipSimplifiedLayerNormalization */
    {7059,8935,1,EXTENSION,{666,1,1},{1182,1,1},788,5}, /* Tokenizer */
    {7059,8945,1,EXTENSION,{308,2,2},{49,1,1},763,3}, /* TransposeMatMul */
    {7059,5202,1,EXTENSION,{1183,2,1},{1185,1,1},473,1}, /* Trilu */
};
